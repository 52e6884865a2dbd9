"""What a test's container does. The stand-in kubelet reads it from annotations, and a real one runs it as a script."""

from collections.abc import Mapping
from dataclasses import dataclass

# A real container ends with the code that is written here. Every container of a pod sees the same file.
EXIT_FILE = "/dev/shm/exit"
# What a process that does not handle SIGTERM exits with.
TERMINATED = 143


@dataclass(frozen=True)
class Behaviour:
    """As the annotations have it, since an engine may still have variables to fill in."""

    seconds: str
    hold: bool
    # A code for each attempt at the step. The last one repeats.
    exit_codes: list[str]
    # How long it takes to stop on SIGTERM, and how it then exits.
    grace: str
    on_term: str


def behaviour_of(annotations: Mapping[str, str], container: str = "") -> Behaviour:
    """An annotation such as lab/exit.helper is for that container, and wins over lab/exit."""

    def read(key: str, default: object) -> str:
        return annotations.get(f"lab/{key}.{container}", annotations.get(f"lab/{key}", str(default)))

    return Behaviour(
        seconds=read("seconds", 0),
        hold=read("hold", "false") == "true",
        exit_codes=read("exit", 0).split(","),
        grace=read("grace", 0),
        on_term=read("on-term", TERMINATED),
    )


def command(annotations: Mapping[str, str], container: str = "") -> list[str]:
    """For the image busybox. Every attempt exits with the first code."""
    wanted = behaviour_of(annotations, container)
    script = (
        f"work() {{ sleep $1 & until [ -s {EXIT_FILE} ] || ! kill -0 $! 2>/dev/null; do sleep 0.2; done; "
        f"[ -s {EXIT_FILE} ] && read code <{EXIT_FILE}; exit ${{code:-$2}}; }}; "
        f"trap 'work {wanted.grace} {wanted.on_term}' TERM; "
        f"echo working; work {'1d' if wanted.hold else wanted.seconds} {wanted.exit_codes[0]}"
    )
    return ["sh", "-c", script]
