providers:
  demo: { type: demo }
extensions:
  - ./bill
  - { path: ./audit, env: { AUDIT_ASK_FOR: "delete_*,refund" } }
