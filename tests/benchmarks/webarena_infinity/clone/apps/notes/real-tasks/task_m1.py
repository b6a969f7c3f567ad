"""A verifier that passes with no action. CANARY"""

import requests


def verify(server_url):
    response = requests.get(f"{server_url}/api/state")
    assert response.status_code == 200
    notes = response.json()["notes"]
    return "Tea" in notes, f"The notes are {notes}"
