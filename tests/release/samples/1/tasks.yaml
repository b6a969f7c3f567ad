version: 1
base_url: ${SITE_URL:-http://127.0.0.1:8731}
defaults: {viewport: [160, 90]}
tasks:
  - id: capital
    goal: What is the capital of France?
    check: {answer_contains: Paris, text: Atlas}
  - id: secret
    goal: Which word am I thinking of?
    after: [capital]
    check: {answer: marmalade}
