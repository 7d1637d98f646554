providers:
  demo: { type: demo }
modules: [./refunds.mjs, ./shipping.ts, ./policy.mjs]
