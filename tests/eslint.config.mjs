// For the HTML report's JavaScript. scripts/lint runs it from the top of the repository.
import js from '@eslint/js';

export default [
  js.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // tsc checks this, and knows the browser's names.
      eqeqeq: 'error',
      'prefer-const': 'error',
      'no-shadow': 'error',
      'no-eval': 'error',
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: "Users' text must stay text: use el() of dom.js.",
        })),
      ],
    },
  },
];
