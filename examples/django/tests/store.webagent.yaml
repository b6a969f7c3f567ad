defaults:
  marks: [agent]
  fixtures: [mug]
tasks:
  - id: delivery
    goal: Click on "Delivery" link.
    check: {url: /delivery}
  - id: price
    goal: What is the price of the blue mug?
    check: {answer_contains: "12.50"}
