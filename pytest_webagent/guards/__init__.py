"""What stands between an agent and a real site: approvals, captcha hand-over and pace."""
