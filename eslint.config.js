import js from "@eslint/js";
import compat from "eslint-plugin-compat";
import globals from "globals";

export default [
  js.configs.recommended,
  // Reports any browser feature that one of package.json's `browserslist` lacks.
  compat.configs["flat/recommended"],
  {
    languageOptions: { ecmaVersion: 2022, globals: globals.browser },
    settings: { lintAllEsApis: true },
    rules: {
      complexity: ["error", 12],
      eqeqeq: "error",
      "max-len": ["error", 100],
      "max-lines": ["error", 300],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Users' text must stay text: build nodes with dom.js.",
        })),
        { property: "randomUUID", message: "It is absent on plain HTTP." },
      ],
    },
  },
];
