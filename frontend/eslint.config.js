import js from "@eslint/js";
import globals from "globals";

const staysText = "Text from a graph must stay text.";

export default [
  {
    files: ["**/*.{js,jsx}"],
    languageOptions: { globals: globals.browser, parserOptions: { ecmaFeatures: { jsx: true } } },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: staysText },
        {
          selector: "MemberExpression[property.name=/^((inn|out)er|insertAdjacent)HTML$/]",
          message: staysText,
        },
      ],
    },
  },
];
