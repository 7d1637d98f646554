modules: [./tools.mjs]
