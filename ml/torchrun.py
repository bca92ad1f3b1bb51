"""Training under torchrun: the command, and what each of its processes runs.

They find each other through files in the folder of the call, so no machine's address is needed.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

import torch
from torch import distributed

from phenotrail.ml.calls import Calls
from phenotrail.ml.checkpoints import DamagedCheckpoint
from phenotrail.ml.devices import choose_device
from phenotrail.ml.progress import silent

_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def command(calls: Calls, processes: int, machines: int) -> list[str]:
    """The same on every machine."""
    variables = [
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1",  # that store would listen on every interface
        "PYTHONSAFEPATH=1",  # the user's current folder must not shadow a module
    ]
    options = [
        *(f"--nnodes={machines}", f"--nproc-per-node={processes}", f"--log-dir={calls.folder}"),
        *("--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--rdzv-id=training"),
        f"--rdzv-endpoint={calls.folder / 'rendezvous'}",
    ]
    if machines == 1:
        variables += [f"{backend}_SOCKET_IFNAME={_LOOPBACK}" for backend in ("GLOO", "NCCL")]
        options.append("--local-addr=127.0.0.1")
    module = ["-m", "phenotrail.ml.torchrun", str(calls.folder)]
    return ["env", *variables, sys.executable, *module, *options, *module]


def _main(folder: str, *torchrun_arguments: str) -> None:
    """torchrun itself starts here too, or it would outlive a killed run by minutes."""
    calls = Calls(Path(folder))
    with calls.while_wanted():
        if torchrun_arguments:
            from torch.distributed import run

            run.main(list(torchrun_arguments))
        else:
            _train(calls)


def _train(calls: Calls) -> None:
    """The call's function takes a device and a progress report, and gives a model and losses."""
    train, device_name = calls.question(0)
    rank, processes = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    device = choose_device(device_name)
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group(
        "nccl" if device.type == "cuda" else "gloo",
        store=distributed.FileStore(str(calls.folder / "group"), processes),
        rank=rank,
        world_size=processes,
    )
    try:
        model, losses = train(device, silent if rank else calls.reporter(0))
    except (FloatingPointError, DamagedCheckpoint, OSError) as error:
        calls.reply(0, error)  # these are the user's to act on
        raise
    if rank == 0:
        calls.reply(0, (model.cpu(), losses))
    distributed.destroy_process_group()


if __name__ == "__main__":
    _main(*sys.argv[1:])
