"""Control of Chromium, in layers that each import only from those before them.

`pages/` starts browsers and tracks tabs. `observe/` reads a page and `network/` filters its
requests. `act/` carries out actions, and `record/` saves traffic, traces and downloads.
`session.py` puts them together for one episode.
"""
