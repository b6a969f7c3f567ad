"""A verifier that crashes until its task is done. CANARY"""

import requests


def verify(server_url):
    response = requests.get(f"{server_url}/api/state")
    assert response.status_code == 200
    notes = response.json()["notes"]
    return bool(notes[1]), f"The notes are {notes}"
