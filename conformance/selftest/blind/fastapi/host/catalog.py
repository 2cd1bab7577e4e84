"""The fixed part of the world: models, accounts, routines and knowledge bases."""

from dataclasses import dataclass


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
    active: bool
    skips_at_limit: bool


AGENT_COUNT = 100
OFF_AGENT = "agent-3"

# The first model of a provider is its default.
MODELS = (
    Model("claude", "claude-opus-5-5", ("low", "medium", "high", "xhigh", "max"), "medium"),
    Model("claude", "claude-haiku", ("low", "medium"), "low"),
    Model("codex", "codex-large", ("low", "medium", "high", "xhigh"), "high"),
    Model("codex", "codex-mini", ("low", "medium", "high"), "medium"),
)

# The accounts besides each provider's own sign-in, with the provider that they belong to.
ACCOUNTS = {"a0123456789abcdef": "claude", "afedcba9876543210": "codex"}

KNOWLEDGE_BASES = ("handbook",)


def routines_of(agent_id: str) -> list[Routine]:
    """Give every agent the same three routines, under ids of its own."""
    return [
        Routine(f"{agent_id}-report", "Report", "Report on the latest build.", active=True, skips_at_limit=False),
        Routine(f"{agent_id}-wake", "Wake", "Pick up where you left off.", active=False, skips_at_limit=False),
        Routine(f"{agent_id}-poll", "Poll", "Look for new tickets.", active=True, skips_at_limit=True),
    ]


def find_routine(agent_id: str, routine_id: str) -> Routine | None:
    return next((routine for routine in routines_of(agent_id) if routine.id == routine_id), None)
