import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  plugins: [
    {
      name: "lua-as-text",
      transform: (source, id) => (id.endsWith(".lua") ? `export default ${JSON.stringify(source)};` : undefined),
    },
  ],
  test: {
    // Those of the package and of deploy/ fetch from registries, so `npm test` leaves them to `test:package` and `test:deploy`.
    include: { package: ["test/package/*.test.ts"], deploy: ["test/deploy/*.check.ts"] }[mode] ?? [
      "test/**/*.test.ts",
      "!test/package/**",
    ],
    reporters: ["default", "./test/support/totals-reporter.ts"],
    globalSetup: "test/support/global-setup.ts",
    setupFiles: "test/support/show-logs.ts",
    // Each file runs a fleet of processes of its own, and spends some of its time waiting for leases and deadlines.
    maxWorkers: 3,
    testTimeout: 60_000,
    hookTimeout: 90_000,
  },
}));
