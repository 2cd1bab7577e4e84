"""OpenBot's agents: their switches, their settings and the usage limits of their accounts."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from catalog import ACCOUNTS, AGENT_COUNT, MODELS, OFF_AGENT, Model
from pydantic import ConfigDict, Field, model_validator
from store import Store
from web import Body, NotBlank, Refusal

AccountId = Annotated[str, Field(pattern=r"^(default|a[0-9a-f]{16})$")]


@dataclass(frozen=True)
class Agent:
    id: str
    name: str
    local_scripts: bool
    hidden: bool
    provider: str
    model: str
    effort: str
    account: str | None
    turns: int

    @property
    def sign_in(self) -> str:
        return f"{self.provider}/{self.account or 'default'}"

    @property
    def thread(self) -> str:
        return f"agent/{self.id}"


class SettingsChange(Body):
    model_config = ConfigDict(extra="forbid")

    provider: NotBlank = ""
    model: NotBlank = ""
    effort: NotBlank = Field("", alias="reasoningEffort")
    account: AccountId | None = Field(None, alias="providerAccountId")

    @model_validator(mode="after")
    def not_empty(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("name at least one setting")
        return self


def choose_model(agent: Agent, change: SettingsChange) -> Model:
    offered = [model for model in MODELS if not change.provider or model.provider == change.provider]
    if not offered:
        providers = sorted({model.provider for model in MODELS})
        raise Refusal(409, f"There is no such provider. Valid values: {', '.join(providers)}.")
    if change.provider and not change.model:
        return offered[0]
    for model in offered:
        if model.id == (change.model or agent.model):
            return model
    raise Refusal(409, f"That model is not on offer. Valid values: {', '.join(model.id for model in offered)}.")


def choose_effort(agent: Agent, change: SettingsChange, model: Model) -> str:
    if not change.effort:
        return agent.effort if agent.effort in model.efforts else model.default_effort
    if change.effort not in model.efforts:
        raise Refusal(409, f"The model lacks that effort. Valid values: {', '.join(model.efforts)}.")
    return change.effort


def choose_account(agent: Agent, change: SettingsChange, model: Model) -> str | None:
    if "account" not in change.model_fields_set:
        return agent.account if model.provider == agent.provider else None
    if change.account is None or change.account == "default":
        return None
    if ACCOUNTS.get(change.account) != model.provider:
        raise Refusal(409, f"The provider {model.provider} has no such account.")
    return change.account


class Agents:
    def __init__(self, store: Store) -> None:
        self.store = store
        model = MODELS[0]
        with store.transaction():
            for number in range(1, AGENT_COUNT + 1):
                agent_id = f"agent-{number}"
                store.run(
                    "INSERT OR IGNORE INTO agents (id, name, local_scripts, provider, model, effort)"
                    " VALUES (?, ?, ?, ?, ?, ?)",
                    *(agent_id, f"Agent {number}", agent_id != OFF_AGENT),
                    *(model.provider, model.id, model.default_effort),
                )

    def all(self) -> list[Agent]:
        return [Agent(**row) for row in self.store.all("SELECT * FROM agents ORDER BY rowid")]

    def get(self, agent_id: str) -> Agent:
        row = self.store.one("SELECT * FROM agents WHERE id = ?", agent_id)
        if row is None:
            raise Refusal(404, "There is no such agent.")
        return Agent(**row)

    def set_local_scripts(self, agent: Agent, enabled: bool) -> None:
        self.store.run("UPDATE agents SET local_scripts = ? WHERE id = ?", enabled, agent.id)

    def set_hidden(self, agent: Agent, hidden: bool) -> None:
        self.store.run("UPDATE agents SET hidden = ? WHERE id = ?", hidden, agent.id)

    def change_settings(self, agent: Agent, change: SettingsChange, *, working: bool) -> Agent:
        model = choose_model(agent, change)
        effort = choose_effort(agent, change, model)
        account = choose_account(agent, change, model)
        changed = replace(agent, provider=model.provider, model=model.id, effort=effort, account=account)
        if working and changed.sign_in != agent.sign_in:
            raise Refusal(409, "The provider and the account cannot change during a turn.")
        self.store.run(
            "UPDATE agents SET provider = ?, model = ?, effort = ?, account = ? WHERE id = ?",
            *(changed.provider, changed.model, changed.effort, changed.account, agent.id),
        )
        return changed

    def set_usage_limit(self, agent: Agent, resets_in: int) -> None:
        self.store.run("INSERT OR REPLACE INTO usage_limits VALUES (?, ?)", agent.sign_in, self.store.now() + resets_in)

    def held_for(self, agent: Agent) -> int:
        """Return the milliseconds until the agent's account can work again, or 0 if it can now."""
        resets_at = self.store.number("SELECT resets_at FROM usage_limits WHERE account = ?", agent.sign_in)
        return max(0, resets_at - self.store.now())
