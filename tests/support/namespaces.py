"""Two machines on one: network namespaces with no way out, joined by a cable that can be pulled."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tests.support.needs import program, require


def unshare():
    """The command that starts a program in a new network namespace."""
    require(sys.platform == "linux", "the tests on Linux, which has network namespaces")
    command = [program("unshare", "util-linux"), "--net"]
    for options in ([], ["--map-root-user"]):
        if not subprocess.run([*command, *options, "true"], capture_output=True).returncode:
            return [*command, *options]
    return require(
        None,
        "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 user.max_user_namespaces=1024"
        " (in Docker: docker run --security-opt seccomp=unconfined)",
    )


class Machine(NamedTuple):
    pid: int
    address: str
    enter: list[str]  # Put this before a command to run it there.

    def ip(self, words):
        search_path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
        subprocess.run([*self.enter, "ip", *words.split()], check=True, env={"PATH": search_path})

    def pull_cable(self):
        self.ip("link set cable down")

    def plug_cable(self):
        self.ip("link set cable up")


@contextmanager
def two_machines():
    program("ip", "iproute2")
    create = unshare()
    user = ["--user", "--preserve-credentials"] if "--map-root-user" in create else []
    with ExitStack() as stack:

        def boot(command, address):
            holder = subprocess.Popen(
                [*command, "sh", "-c", "echo; read _"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            assert stack.enter_context(holder).stdout.readline()
            return Machine(holder.pid, address, ["nsenter", f"-t{holder.pid}", "--net", *user])

        one = boot(create, "10.77.0.1")
        other = boot([*one.enter, "unshare", "--net"], "10.77.0.2")
        one.ip(f"link add cable type veth peer name cable netns {other.pid}")
        for machine in (one, other):
            machine.ip("link set lo up")
            machine.ip(f"address add {machine.address}/24 dev cable")
            machine.plug_cable()
        yield one, other
