"""Archives built in memory."""

import io
import tarfile
import zipfile


def build_zip(members, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for path, data in members.items():
            archive.writestr(zipfile.ZipInfo(path), data, method)  # Its date is fixed, so the bytes are reproducible.
    return stream.getvalue()


def build_tar(members, compression=""):
    """`compression` is one of "", "gz", "bz2", "xz" and "zst". A path that ends in "/" is a directory."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=f"w:{compression}") as archive:
        for path, data in members.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            entry.type = tarfile.DIRTYPE if path.endswith("/") else tarfile.REGTYPE
            archive.addfile(entry, io.BytesIO(data))
    return stream.getvalue()
