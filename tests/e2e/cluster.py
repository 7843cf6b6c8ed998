"""A cluster on loopback, for real launchers. It has its own network, mounts and process ids, so it reaches
nothing outside, and all of it ends with its first process. A host is a UTS and a mount namespace."""

import os
import subprocess
from pathlib import Path

import harness

NODES = ["node1", "node2", "node3"]

SETUP = """
set -e
hostname login
ip link set lo up
# getaddrinfo gives no IPv4 address unless some interface other than lo has one.
ip link add inside type veth peer name other
ip address add 127.1.0.1/24 dev inside
ip link set inside up
mount --bind hosts /etc/hosts
mount -t tmpfs shm /dev/shm
echo ready
sleep infinity & wait
"""

# The unprivileged user owns each host's namespaces, and so can enter them as ssh would.
NODE = """
set -e
hostname "$0"
mount -t tmpfs local local
echo $$ > "$0.pid"
echo ready
exec sleep infinity
"""

SSH = """
while case $1 in -*) ;; *) false ;; esac; do case $1 in -o|-l) shift ;; esac; shift; done
read -r pid < "{folder}/$1.pid"
shift
exec env -i PATH=/usr/bin:/bin HOME="$HOME" nsenter -t "$pid" -U -u -m --preserve-credentials sh -c "$*"
"""

SLURM_CONF = """
ClusterName=test
SlurmctldHost=login(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
TmpFS={folder}/tmp-%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
KillWait=5
NodeName=node1 NodeAddr=127.0.0.2 Port=7001 CPUs=4
NodeName=node2 NodeAddr=127.0.0.3 Port=7002 CPUs=4
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def await_ready(process):
    assert process.stdout.readline() == "ready\n", process.communicate()[1]


class Cluster:
    """`ssh` is a stand-in that gives a clean environment. `local` is a folder that no two hosts share."""

    def __init__(self, admin):
        harness.need_root()
        harness.need("ip", "unshare", "nsenter", "setpriv")
        self.admin = admin
        admin.env["PATH"] += ":/usr/sbin:/sbin"
        names = ["localhost login", *NODES]
        (admin.dir / "hosts").write_text("".join(f"127.0.0.{i} {n}\n" for i, n in enumerate(names, 1)))
        self.local = admin.mkdir("local")
        self.ssh = admin.script("ssh", SSH.format(folder=admin.dir))

        namespaces = ["--net", "--mount", "--uts", "--ipc", "--pid"]
        holder = admin.start(
            ["unshare", *namespaces, "--fork", "--kill-child", "--mount-proc", "bash", "-c", SETUP], root=True
        )
        await_ready(holder)
        first = subprocess.check_output(["pgrep", "-P", str(holder.pid)], text=True).strip()
        self.root = Path(f"/proc/{first}/root")
        self.prefix = admin.prefix = ["nsenter", "-t", first, *namespaces]
        for node in NODES:
            unshare = ["unshare", "--map-current-user", "--keep-caps", "--uts", "--mount"]
            await_ready(admin.start([*unshare, "sh", "-c", NODE, node]))

    def enter(self, session):
        """Makes a session's commands run on the login host."""
        session.prefix = self.prefix
        session.env |= {
            "OMPI_MCA_plm_rsh_agent": self.ssh,
            "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
            "OMPI_MCA_if_base_do_not_resolve": "1",
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "lo",
            "OMPI_MCA_hwloc_base_binding_policy": "none",
            "OMPI_MCA_mpi_yield_when_idle": "1",
            "OMP_NUM_THREADS": "1",
        }
        return session

    def leftovers(self):
        """Our processes, shared memory and sockets that are still there, on any host."""
        names = []
        for process in (self.root / "proc").glob("[0-9]*"):
            try:
                names.append(os.path.basename(os.readlink(process / "exe")))
            except OSError:
                pass  # It has ended.
        names += os.listdir(self.root / "dev/shm")
        names += (self.root / "proc/1/net/unix").read_text().split()
        return [name for name in names if name.lstrip("@").startswith("ovcollect")]


class Slurm:
    def __init__(self, cluster):
        harness.need("munged", "slurmctld", "slurmd", "srun", "sbatch")
        self.cluster = cluster
        admin = self.admin = cluster.admin
        folder = admin.dir.parent / "slurm"
        folder.mkdir(mode=0o755)
        self.conf = folder / "slurm.conf"
        self.conf.write_text(SLURM_CONF.format(folder=folder))
        admin.env["SLURM_CONF"] = self.conf
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)

        def daemon(name, *command):
            with open(folder / f"{name}.log", "w") as log:
                admin.start(command, root=True, stdout=log, stderr=log)

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ["key", "pid", "seed"]]
        daemon("munged", "munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        harness.wait_until((folder / "munge.socket").exists, "munged")
        daemon("slurmctld", "slurmctld", "-D")
        for node in NODES[:2]:
            (folder / f"tmp-{node}").mkdir()
            daemon(node, "unshare", "--uts", "sh", "-c", f"hostname {node}; exec slurmd -D -N {node}")
        self.await_idle()

    def await_idle(self):
        def states():
            return self.admin.run(["sinfo", "-hN", "-o", "%t"], check=False).stdout.split()

        harness.wait_until(lambda: states() == ["idle", "idle"], "Slurm's nodes to be idle")

    def enter(self, session):
        self.cluster.enter(session).env["SLURM_CONF"] = self.conf
        return session

    def queue(self):
        """The ids of the jobs that have not ended."""
        return self.admin.run(["squeue", "-h", "-o", "%i"]).stdout.split()

    def await_empty_queue(self):
        harness.wait_until(lambda: not self.queue(), "Slurm's jobs to end", timeout=120)

    def cancel_all(self):
        if jobs := self.queue():
            self.admin.run(["scancel", *jobs], check=False)
            self.await_empty_queue()
