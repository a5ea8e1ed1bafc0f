root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2020}
rules:
  # The scripts share one scope, and tsc checks the names that one takes from another.
  no-undef: "off"
  no-unused-vars: [error, {vars: local}]
  # Text must never become markup or code.
  no-eval: error
  no-implied-eval: error
  no-new-func: error
  no-restricted-properties:
    - error
    - property: innerHTML
    - property: outerHTML
    - property: insertAdjacentHTML
    - {object: document, property: write}
  eqeqeq: error
  no-shadow: error
  no-var: error
  prefer-const: error
  strict: [error, global]
  comma-dangle: [error, always-multiline]
  indent: [error, 2]
  max-len: [error, 100]
  quotes: [error, double]
  semi: error
