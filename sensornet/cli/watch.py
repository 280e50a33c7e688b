"""`sensornet watch`."""

from sensornet.cli import network_options
from sensornet.cli.output import FAILED, FINISHED, complain, console
from sensornet.cli.signals import until_signal


def watch(
    url: network_options.Url,
    /,
    *,
    ca: network_options.Ca = None,
    wait: network_options.Wait = 600,
    retry: network_options.Retry = 60,
) -> int:
    """Show a coordinator's live dashboard, with each node's health."""
    import asyncio

    from sensornet.coordinator.follower import Follower
    from sensornet.transport.client import Address, Client, Unreachable
    from sensornet.ui.display import Display
    from sensornet.ui.table import closing_report

    network_options.check_seconds("--wait", wait)
    network_options.check_seconds("--retry", retry)
    address = Address.parse(url, network_options.token_from_environment(), ca)
    screen, follower = console(), Follower(wait, retry)

    async def show() -> None:
        async with Client(address) as client:
            following = asyncio.create_task(follower.follow(client))
            try:
                with Display(screen, is_paced=True) as display:
                    while not (await asyncio.wait([following], timeout=0.05))[0]:
                        display.warn(follower.trouble)
                        if status := follower.status:
                            display.refresh(lambda: status)
                following.result()
            finally:
                following.cancel()

    try:
        until_signal(show())
    except Unreachable as error:
        complain(f"cannot reach the coordinator at {address.url}: {error}")
    if follower.status is None:
        return FAILED
    screen.print(closing_report(follower.status, screen.width))
    if follower.status.error:
        complain(follower.status.error)
    return FINISHED if follower.status.status == "finished" else FAILED
