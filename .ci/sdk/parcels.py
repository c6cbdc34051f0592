"""A parcel service whose bugs lie behind conditions that only its source names. BUG=none mends them."""

import os
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

HAS_BUGS = os.environ.get("BUG") != "none"
REMOTE_POSTCODE = 70412

server = MCPServer("parcels")
parcels: dict[str, dict[str, Any]] = {}
tariffs: Any = None if HAS_BUGS else {"fee": 9}


def find(parcel_id: str) -> dict[str, Any]:
    if parcel_id not in parcels:
        raise ToolError(f"No parcel {parcel_id} was found.")
    return parcels[parcel_id]


@server.tool()
def create_parcel(recipient: str, service: str = "standard") -> dict[str, Any]:
    """Books a parcel."""
    parcel_id = f"P-{os.urandom(6).hex()}"
    parcels[parcel_id] = {"id": parcel_id, "recipient": recipient, "service": service}
    return parcels[parcel_id]


@server.tool()
def get_parcel(parcel_id: str) -> dict[str, Any]:
    """Shows a parcel."""
    return find(parcel_id)


@server.tool()
def quote_parcel(parcel_id: str, voucher: str = "") -> int:
    """Says what a parcel costs."""
    find(parcel_id)
    if voucher.startswith("STAFF-"):
        return int(tariffs["fee"])  # behind a string
    return 5


@server.tool()
def estimate_days(postcode: int, weight: int = 1) -> int:
    """Says how long a delivery takes."""
    if postcode == REMOTE_POSTCODE:
        return int(tariffs["fee"])  # behind a number
    return 3 if weight > 30 else 2


@server.tool()
def check_customs(parcel_id: str, country: str, tariff_line: int = 0) -> int:
    """Says what duty is due."""
    if find(parcel_id)["service"] == "freight":  # noqa: SIM102
        if country in ("CH", "NO") and tariff_line == 8471:
            return int(tariffs["fee"])  # behind nested conditions
    return 0


@server.tool()
def lookup_depot(town: str) -> int:
    """Says which depot serves a town."""
    try:
        return {"Bergen": 1}[town]
    except KeyError:
        raise TypeError(f"No depot serves {town!r}.") from None


server.run()
