"""Imports users' modules once, and then serves as the template or as a child.

All that it needs is imported here, before the user's folder goes on the path.
"""

import faulthandler
import gc
import os
import sys
from contextlib import suppress

from duebell.agents import load_agents
from duebell.errors import InvalidError
from duebell_worker.runner.child import logs, messages
from duebell_worker.runner.child.describing import describe
from duebell_worker.runner.child.forkability import ImportEffects
from duebell_worker.runner.child.serving import Server
from duebell_worker.runner.child.template import Template
from duebell_worker.runner.keeper.channel import Channel
from duebell_worker.runner.keeper.processes import hide_memory, listening_ports


def main(channel: Channel) -> None:
    if not (received := channel.wait()):
        return
    setup = messages.Setup(*received[0])
    server = Server(setup)
    effects = ImportEffects()
    logs.share_files(first=setup.template)
    faulthandler.enable(2)
    try:
        with suppress(OSError):  # load_agents explains a missing folder.
            os.chdir(setup.app_dir)
        agents = load_agents(setup.imports, setup.app_dir)
    except InvalidError as error:
        channel.send((messages.CANNOT_IMPORT, str(error)))
        return
    gc.collect()  # Closes what the imports opened and dropped.
    obstacle = effects.obstacle_to_forking() if setup.template else None
    ports = listening_ports() if obstacle else []
    signatures = describe(agents, may_fork=not obstacle) if setup.template else {}
    ready = (messages.READY, signatures, obstacle, ports)
    if obstacle or not setup.template:
        server.leftovers.keep_present_processes()
        server.serve(channel, ready, effects.our_descriptors)
        return
    server.open_objects.find()  # Frozen objects cannot be listed.
    gc.freeze()  # Or each fork's collections would copy the pages that they share.
    channel.send(ready)
    if fork := Template(channel).serve():
        channel, output = fork
        server.streams.replace_output(output)
        effects.reseed()
        server.serve(channel, (messages.READY,), effects.our_descriptors)
        gc.collect()
        gc.disable()  # Or the exit would begin by walking all that is still in use.
        gc.unfreeze()  # So that it finalizes the imports' objects too.


if __name__ == "__main__":
    hide_memory()  # Its environment has the store's URL, which actions must not read.
    main(Channel(int(sys.argv.pop())))
