"""A mirror's index.json."""

from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from af_datasets.errors import DatasetError
from af_datasets.storage.manifest import FILE_NAME
from af_datasets.storage.minari_files import EPISODES_FILE, METADATA_FILE

FORMAT_VERSION = 1
INDEX_FILE = "index.json"
ARCHIVE_MEMBERS = (FILE_NAME, METADATA_FILE, EPISODES_FILE)
LARGEST_FILE = 200 * 10**9


class Download(BaseModel):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$")]
    size: Annotated[int, Field(ge=0, le=LARGEST_FILE)]
    sha256: str


class Offer(BaseModel):
    archive: Download
    ground_truth: Download | None


class Index(BaseModel):
    format_version: int
    datasets: dict[str, Offer]

    @classmethod
    def parse(cls, text: bytes) -> "Index":
        try:
            index = cls.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            where = "/".join(map(str, first["loc"]))
            raise DatasetError(
                f"its {INDEX_FILE} is not an af-envs index ({where} {first['msg']})"
            ) from error
        if index.format_version != FORMAT_VERSION:
            raise DatasetError(f"its index has format version {index.format_version}: upgrade af-envs")
        return index
