version: 1
base_url: ${WEBAGENT_SITE:-http://127.0.0.1:8771}
tasks:
  - id: use-send-msg-to-user-to
    goal: Use send_msg_to_user to tell me when the library opens.
    url: /
    check:
      answer: The library opens at 9:30.
      url: /
