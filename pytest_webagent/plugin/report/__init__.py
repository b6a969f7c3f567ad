"""Reporting: the run folder, the terminal summary, the gate and Allure."""
