# Each task is a test. An agent works towards its goal in a browser, and its check decides.

# To start the site from a fixture, leave out base_url and define webagent_site_url in conftest.py.
$site

tasks:
  - id: home
    goal: Does this page show an error message? Answer only yes or no.
    check: {answer: "no"}

  # - id: sign-up
  #   goal: Create an account for ada@example.com
  #   url: /sign-up
  #   fixtures: [empty_database]
  #   check: {text: Welcome}
