"""The fixed cast of this host: its agents, routines, models, accounts and knowledge base."""

from dataclasses import dataclass
from typing import Any

AGENT_COUNT = 100
OFF_AGENT = "agent-off"
KNOWLEDGE_BASE = "handbook"
EFFORTS = ("low", "medium", "high", "xhigh", "max")
SPARE_PROVIDER = "north"
SPARE_ACCOUNT = "a00000000000000a1"


@dataclass(frozen=True)
class Model:
    provider: str
    id: str
    efforts: tuple[str, ...]
    default_effort: str


@dataclass(frozen=True)
class Routine:
    id: str
    name: str
    instruction: str
    active: bool = True
    skips_at_usage_limit: bool = False


# A provider's first model is its default.
MODELS = (
    Model("north", "north-large", EFFORTS, "medium"),
    Model("north", "north-small", EFFORTS[:4], "low"),
    Model("south", "south-large", EFFORTS[:3], "high"),
    Model("south", "south-small", EFFORTS[:2], "low"),
)
AGENT_IDS = (*(f"agent-{number}" for number in range(1, AGENT_COUNT + 1)), OFF_AGENT)


def routines_of(agent_id: str) -> tuple[Routine, ...]:
    return (
        Routine(f"{agent_id}-wake", "Wake", "Pick up where you left off.", active=False),
        Routine(f"{agent_id}-triage", "Triage", "Sort the new reports."),
        Routine(f"{agent_id}-digest", "Digest", "Sum up the day.", skips_at_usage_limit=True),
    )


def target() -> dict[str, Any]:
    """Returns what the APIs cannot tell about this host, for the ready line."""
    return {
        "offAgent": OFF_AGENT,
        "models": [
            {"provider": m.provider, "model": m.id, "efforts": m.efforts, "defaultEffort": m.default_effort}
            for m in MODELS
        ],
        "spareAccount": {"provider": SPARE_PROVIDER, "id": SPARE_ACCOUNT},
        "skippingRoutines": [r.id for agent in AGENT_IDS for r in routines_of(agent) if r.skips_at_usage_limit],
        "knowledgeBase": KNOWLEDGE_BASE,
    }
