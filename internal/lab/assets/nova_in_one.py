"""Nova's API, conductor and fake-driver computes, in one process so that they need no message bus.

Usage: nova_in_one.py CONTROL_PORT, in a folder that holds nova.conf.
POST /<method>/<argument> on that port calls a method of Operator.
"""

import nova.monkey_patch  # noqa: F401

# isort: split

import datetime
import pathlib
import sys
from collections.abc import Callable
from typing import Any

import eventlet
import eventlet.wsgi
from nova import config, context, objects, service
from nova.cmd import manage
from nova.db.main import api as database
from nova.objects import host_mapping
from nova.servicegroup import api as servicegroup
from oslo_log import log


class Operator:
    """What happens to a cloud from outside its API."""

    def __init__(self) -> None:
        self.computes: dict[str, Any] = {}
        self.admin = context.get_admin_context()

    def start(self, host: str) -> None:
        compute = service.Service.create(host=host, binary="nova-compute", topic="compute")
        if host.endswith("-ironic"):
            # As with Ironic's driver before the first node is enrolled.
            compute.manager.driver.get_available_nodes = lambda refresh=False: []
        compute.start()
        self.computes[host] = compute
        while self.record(host).last_seen_up is None:
            eventlet.sleep(0.05)

    def stop(self, host: str) -> None:
        """Also ages the last heartbeat, in place of a wait for service_down_time."""
        self.computes.pop(host).stop()
        record = self.record(host)
        record.last_seen_up -= datetime.timedelta(days=1)
        record.save()

    def crash(self, host: str) -> None:
        """Leaves what a compute does that dies between its registration and its first heartbeat."""
        objects.Service(self.admin, host=host, binary="nova-compute", topic="compute", report_count=0).create()

    def discover(self) -> None:
        host_mapping.discover_hosts(self.admin, by_service=True)

    def sql(self, statement: str) -> None:
        with database.get_engine().begin() as connection:
            connection.exec_driver_sql(statement)

    def record(self, host: str) -> Any:
        return objects.Service.get_by_compute_host(self.admin, host)

    def __call__(self, request: dict[str, Any], respond: Callable[[str, list[Any]], None]) -> list[bytes]:
        method, *arguments = request["PATH_INFO"].strip("/").split("/")
        if method:
            getattr(self, method)(*arguments)
        respond("204 No Content", [])
        return []


def make_databases() -> None:
    manage.ApiDbCommands().sync()
    cells = manage.CellV2Commands()
    cells.map_cell0(f"sqlite:///{pathlib.Path('cell0.db').absolute()}")
    cells.create_cell(name="cell1")
    manage.DbCommands().sync()


def main() -> None:
    objects.register_all()
    config.parse_args(["nova", "--config-file", "nova.conf"])
    log.setup(config.CONF, "nova")
    servicegroup.INITIAL_REPORTING_DELAY = 0

    make_databases()
    service.Service.create(binary="nova-conductor", topic="conductor").start()
    service.WSGIService("osapi_compute").start()
    eventlet.wsgi.server(eventlet.listen(("127.0.0.1", int(sys.argv[1]))), Operator())


if __name__ == "__main__":
    main()
