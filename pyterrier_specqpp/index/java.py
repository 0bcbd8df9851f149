"""Starting Java, and the lock that every call into it holds."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr
from pathlib import Path

import pyterrier as pt

from ..core.errors import QPPError, first_line

# Calls into Java from two threads at once return wrong values or crash, even on separate indexes.
LOCK = threading.RLock()


def _start() -> None:
    downloaded = any(Path(pt.io.pyterrier_home()).glob("terrier-assemblies-*.jar"))
    pt.java.add_option("-Xss8m")  # Java would cut the main thread's stack to 1 MB, which OpenBLAS overflows
    try:
        with redirect_stderr(io.StringIO()) if downloaded else nullcontext():
            pt.java.init()
    except OSError as error:
        raise QPPError(f"could not download Terrier: check the network connection ({first_line(error)})") from error
    except Exception as error:  # pyjnius raises a bare Exception when it finds no Java
        raise QPPError(
            "Terrier needs Java 11 or later: install a JDK (such as `apt install default-jdk-headless` or "
            f"`brew install openjdk`), or point JAVA_HOME at one ({first_line(error)})"
        ) from error
    system = pt.java.autoclass("java.lang.System")
    system.setOut(system.err)  # Terrier logs to stdout, where the tables go


@contextmanager
def java() -> Iterator[None]:
    """Hold the lock, with Java running."""
    with LOCK:
        if not pt.java.started():
            _start()
        yield
