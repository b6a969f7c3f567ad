"""An ordinary verifier. CANARY"""

import requests


def verify(server_url):
    response = requests.get(f"{server_url}/api/state")
    assert response.status_code == 200
    notes = response.json()["notes"]
    return notes == ["Tea", "Milk"], f"The notes are {notes}"
