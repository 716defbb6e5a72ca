"""Fetching a public corpus at its pinned commit."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict
from urllib.parse import quote

import platformdirs

from workbench.errors import WorkbenchError
from workbench.files import expanded

HOST = "https://raw.githubusercontent.com"


class Pin(TypedDict):
    """What a file must be."""

    bytes: int
    sha256: str


@dataclass(frozen=True)
class PublicCorpus:
    """An entry of datasets/public.yaml."""

    name: str
    description: str
    runs: int
    licence: str
    credit: str
    repository: str
    commit: str
    files: dict[str, Pin]

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}"

    @property
    def megabytes(self) -> float:
        return round(sum(pin["bytes"] for pin in self.files.values()) / 1e6, 1)

    @property
    def folder(self) -> Path:
        root = (
            os.environ.get("WORKBENCH_DATA") or platformdirs.user_cache_path("trajectory-workbench") / "data"
        )
        return expanded(root) / self.name

    @property
    def on_disk(self) -> bool:
        return all((self.folder / path).is_file() for path in self.files)

    def fetch(self) -> Path:
        """Download the files that are missing or damaged, and give their folder.

        Nothing is written when all are sound, so the folder may be read-only.
        """
        # These take a third of a second to import, which the sample should not pay.
        import IPython
        import pooch
        from tqdm import tqdm

        wanted = {
            path: pin
            for path, pin in self.files.items()
            if not (self.folder / path).is_file() or pooch.file_hash(self.folder / path) != pin["sha256"]
        }
        # A notebook shows standard error in red, and a command's standard output may be JSON.
        stream = sys.stdout if IPython.get_ipython() else sys.stderr
        print(f"{self.name}: {self.credit}. {self.licence} licence. {self.url}", file=stream)
        if wanted:
            size = sum(pin["bytes"] for pin in wanted.values())
            with tqdm(
                desc=f"Downloading to {self.folder}", total=size, unit="B", unit_scale=True
            ) as progress:
                for path, pin in wanted.items():
                    self._download(path)
                    progress.update(pin["bytes"])
        return self.folder

    def _download(self, path: str) -> None:
        import pooch
        import requests

        url, target = f"{HOST}/{self.repository}/{self.commit}/{quote(path)}", self.folder / path
        logger = pooch.get_logger()
        was_disabled, logger.disabled = logger.disabled, True  # It would write a line per file over the bar.
        try:
            pooch.retrieve(url, f"sha256:{self.files[path]['sha256']}", fname=target.name, path=target.parent)
        except requests.RequestException as error:
            cause = "no connection" if error.response is None else f"HTTP {error.response.status_code}"
            raise WorkbenchError(
                f"Cannot download {url} ({cause}). Try again when online, or set WORKBENCH_DATA to a folder "
                f"that holds {self.name}/{path}. wb.datasets.load('sample') needs no network."
            ) from error
        except ValueError as error:
            raise WorkbenchError(
                f"{url} did not match its checksum, and was not kept. A proxy or a login page may have "
                "answered in its place; try again from another network."
            ) from error
        except OSError as error:
            raise WorkbenchError(
                f"{target} is missing or damaged, and cannot be written ({error.strerror or error}). "
                "Set WORKBENCH_DATA to a folder that you can write to."
            ) from error
        finally:
            logger.disabled = was_disabled
