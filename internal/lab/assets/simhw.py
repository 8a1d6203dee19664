"""The `sim` hardware type: machines that are slow, or fail, on request.

Knobs are keys of a node's extra or driver_info:

  sim_<op>_fail = N    fail the first N attempts (-1: all)
  sim_<op>_delay = S   spend S seconds working, with the node locked
  sim_<op>_wait = S    spend S seconds in the wait state, unlocked (-1: for ever)
  sim_bmc_login = P    the BMC takes only P as driver_info.ipmi_password

deploy, clean, inspect and rescue take fail, delay and wait. teardown, adopt,
unrescue, raid, bios, getpower and setpower take fail and delay.

A file broken/<node's name>.<op>, beside this one, fails one attempt for each of its bytes.

What the machine went through is in driver_internal_info: sim_<op>_count, and
sim_installed with the instance_info of the last deploy, unmasked.
"""

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ironic import objects
from ironic.common import context, exception, raid, states
from ironic.conductor import cleaning, deployments, task_manager, utils
from ironic.drivers import base, fake_hardware
from ironic.drivers.modules import fake, noop

# Ironic ships no type information.
Node = Any
Task = Any

HEARTBEAT_SECONDS = 0.25
MOST_HEARTBEATS = 2400


def knob(node: Node, name: str, default: Any = 0) -> Any:
    key = f"sim_{name}"
    return node.extra.get(key, node.driver_info.get(key, default))


def remember(node: Node, name: str, value: Any) -> None:
    node.set_driver_internal_info(f"sim_{name}", value)
    node.save()


def attempts(node: Node, op: str) -> int:
    return int(node.driver_internal_info.get(f"sim_{op}_count", 0))


def is_broken(node: Node, op: str) -> bool:
    """Use up one of the failures in the node's file."""
    file = Path(__file__).with_name("broken") / f"{node.name}.{op}"
    try:
        if left := file.stat().st_size:
            os.truncate(file, left - 1)
    except FileNotFoundError:
        return False
    return left > 0


def attempt(node: Node, op: str) -> str | None:
    """Count an attempt, and return the error that it is to end in."""
    number = attempts(node, op) + 1
    remember(node, f"{op}_count", number)
    time.sleep(float(knob(node, f"{op}_delay")))
    failures = int(knob(node, f"{op}_fail"))
    if failures < 0 or number <= failures or is_broken(node, op):
        return f"injected {op} failure #{number}"
    return None


def work(node: Node, op: str) -> None:
    if error := attempt(node, op):
        raise exception.IronicException(error)


def work_through_agent(
    node: Node,
    op: str,
    wait_state: str,
    resume: Callable[[Task], None],
    fail: Callable[[Task, str], None],
) -> bool:
    """Do op at once, or return True and have a simulated agent report later."""
    seconds = float(knob(node, f"{op}_wait"))
    if not seconds:
        work(node, op)
        return False
    error = attempt(node, op)
    uuid, number = node.uuid, attempts(node, op)

    def heartbeat() -> bool:
        with task_manager.acquire(context.get_admin_context(), uuid, purpose="sim agent") as task:
            if task.node.provision_state != wait_state or attempts(task.node, op) != number:
                return True
            # Ironic ignores a real agent too while the node is in maintenance.
            if task.node.maintenance and op != "inspect":
                return False
            if error:
                fail(task, error)
            else:
                resume(task)
            return True

    def agent() -> None:
        time.sleep(seconds)
        for _ in range(MOST_HEARTBEATS):
            try:
                if heartbeat():
                    return
            except exception.NodeLocked:
                pass
            except exception.NodeNotFound:
                return
            time.sleep(HEARTBEAT_SECONDS)

    if seconds > 0:
        threading.Thread(target=agent, daemon=True).start()
    return True


def fail_with_event(task: Task, message: str) -> None:
    utils.node_history_record(task.node, event=message, error=True)
    task.process_event("fail")


class SimPower(fake.FakePower):
    def get_power_state(self, task: Task) -> str:
        node = task.node
        login, given = knob(node, "bmc_login", None), node.driver_info.get("ipmi_password")
        if login is not None and login != given:
            # Some real drivers quote the password too.
            raise exception.IronicException(f"the BMC refused the login with {given}")
        if knob(node, "getpower_fail") or knob(node, "getpower_delay"):
            work(node, "getpower")
        return str(node.power_state or states.POWER_OFF)

    def set_power_state(self, task: Task, power_state: str, timeout: int | None = None) -> None:
        work(task.node, "setpower")
        super().set_power_state(task, power_state, timeout)


class SimDeploy(fake.FakeDeploy):
    @base.deploy_step(priority=100)
    def deploy(self, task: Task) -> str | None:
        def resume(task: Task) -> None:
            task.process_event("resume")
            deployments.continue_node_deploy(task)

        def fail(task: Task, message: str) -> None:
            utils.deploying_error_handler(task, message, message)

        node = task.node
        remember(node, "installed", dict(node.instance_info))
        if node.instance_info.get("image_checksum"):
            # As the direct interface does when it converts an image to raw.
            converted = {"image_checksum": None, "image_disk_format": "raw", "image_os_hash_value": "of the raw image"}
            node.instance_info = node.instance_info | converted
            node.save()
        waits = work_through_agent(node, "deploy", states.DEPLOYWAIT, resume, fail)
        return states.DEPLOYWAIT if waits else None

    @base.deploy_step(priority=20)
    def boot_instance(self, task: Task) -> None:
        utils.node_power_action(task, states.POWER_ON)

    @base.deploy_step(priority=0, argsinfo={"stream": {"description": "any value"}})
    def install_coreos(self, task: Task, stream: Any = None) -> None:
        remember(task.node, "stream", stream)

    def tear_down(self, task: Task) -> str:
        work(task.node, "teardown")
        utils.node_power_action(task, states.POWER_OFF)
        return str(states.DELETED)

    def take_over(self, task: Task) -> None:
        if task.node.provision_state == states.ADOPTING:
            work(task.node, "adopt")

    @base.clean_step(priority=10, abortable=True)
    def erase_devices_metadata(self, task: Task) -> str | None:
        def resume(task: Task) -> None:
            manual = task.node.target_provision_state == states.MANAGEABLE
            task.process_event("resume", target_state=states.MANAGEABLE if manual else None)
            cleaning.continue_node_clean(task)

        waits = work_through_agent(task.node, "clean", states.CLEANWAIT, resume, utils.cleaning_error_handler)
        return states.CLEANWAIT if waits else None


class SimInspect(fake.FakeInspect):
    @staticmethod
    def discover(task: Task) -> None:
        node = task.node
        capabilities = [item for item in ("boot_mode:uefi", node.properties.get("capabilities")) if item]
        node.properties = dict(
            node.properties,
            cpu_arch="x86_64",
            memory_mb="4096",
            local_gb="100",
            capabilities=",".join(capabilities),
        )
        node.save()
        ports = sorted(port.address for port in task.ports)
        inventory = {
            "hostname": node.name,
            "bmc_address": "192.0.2.250",
            "cpu": {"architecture": "x86_64", "count": 4, "model_name": "Simulated"},
            "memory": {"physical_mb": 4096, "total": 4096 << 20},
            "disks": [{"name": "/dev/sda", "size": 100 << 30, "rotational": False, "serial": "sim-0"}],
            "interfaces": [
                {"name": f"eth{i}", "mac_address": mac, "ipv4_address": f"192.0.2.{10 + i}"}
                for i, mac in enumerate(ports)
            ],
            "system_vendor": {"manufacturer": "Sim", "product_name": "One", "serial_number": node.uuid},
        }
        objects.NodeInventory(task.context, node_id=node.id, inventory_data=inventory, plugin_data={}).create()

    def inspect_hardware(self, task: Task) -> str:
        def resume(task: Task) -> None:
            self.discover(task)
            task.process_event("done")

        if work_through_agent(task.node, "inspect", states.INSPECTWAIT, resume, fail_with_event):
            return str(states.INSPECTWAIT)
        self.discover(task)
        return str(states.MANAGEABLE)

    def abort(self, task: Task) -> None:
        pass


class SimRescue(fake.FakeRescue):
    def rescue(self, task: Task) -> str:
        def resume(task: Task) -> None:
            task.process_event("resume")
            task.process_event("done")

        waits = work_through_agent(task.node, "rescue", states.RESCUEWAIT, resume, fail_with_event)
        return str(states.RESCUEWAIT if waits else states.RESCUE)

    def unrescue(self, task: Task) -> str:
        work(task.node, "unrescue")
        return str(states.ACTIVE)


class SimRAID(fake.FakeRAID):
    @base.clean_step(priority=0)
    def delete_configuration(self, task: Task) -> None:
        raid.update_raid_info(task.node, {"logical_disks": []})

    @base.clean_step(priority=0)
    def create_configuration(self, task: Task) -> None:
        work(task.node, "raid")
        raid.update_raid_info(task.node, dict(task.node.target_raid_config))


class SimBIOS(fake.FakeBIOS):
    @base.clean_step(priority=0, argsinfo={"settings": {"description": "names and values", "required": True}})
    def apply_configuration(self, task: Task, settings: list[dict[str, str]]) -> None:
        work(task.node, "bios")
        # A real BIOS keeps the settings that are not named.
        known = objects.BIOSSettingList.get_by_node_id(task.context, task.node.id)
        values = {setting.name: setting.value for setting in known} | {s["name"]: s["value"] for s in settings}
        super().apply_configuration(task, [{"name": name, "value": value} for name, value in values.items()])


class SimHardware(fake_hardware.FakeHardware):
    supported_power_interfaces = (SimPower,)
    supported_deploy_interfaces = (SimDeploy,)
    supported_inspect_interfaces = (SimInspect,)
    supported_rescue_interfaces = (SimRescue,)
    supported_raid_interfaces = (SimRAID, noop.NoRAID)
    supported_bios_interfaces = (SimBIOS, noop.NoBIOS)
