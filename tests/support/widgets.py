"""Install the libraries of tests/widgets, and bundle its pages into the user's cache folder."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

SOURCE = Path(__file__).parents[1] / "widgets"
_CACHE = user_cache_path("pytest-webagent") / "widgets"


def built_pages():
    """Return the folder of the bundled pages. Only what has changed is installed or built again."""
    manifests = [SOURCE / "package.json", SOURCE / "package-lock.json"]
    project = _CACHE / _digest(manifests)
    site = project / _digest([SOURCE / "build.js", *sorted(SOURCE.glob("pages/**/*.js*"))])
    project.mkdir(parents=True, exist_ok=True)
    with FileLock(project / "lock"):
        if not (project / "installed").exists():
            for manifest in manifests:
                shutil.copy(manifest, project)
            flags = ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund"]
            subprocess.run(["npm", "ci", *flags], cwd=project, check=True)
            (project / "installed").touch()
        if not site.exists():
            for stale in ("pages", "partial"):
                shutil.rmtree(project / stale, ignore_errors=True)
            shutil.copytree(SOURCE / "pages", project / "pages")
            shutil.copy(SOURCE / "build.js", project)
            subprocess.run(["node", "build.js", "partial"], cwd=project, check=True)
            (project / "partial").rename(site)
    return site


def _digest(paths):
    content = b"".join(path.name.encode() + path.read_bytes() for path in paths)
    return hashlib.sha256(content).hexdigest()[:16]
