"""An agent's provider, model, effort and account, and the rules for changing them."""

import re
from dataclasses import dataclass

from web import Json, optional_field, text_field
from werkzeug.exceptions import BadRequest, Conflict
from world import EFFORTS, MODELS, SPARE_ACCOUNT, SPARE_PROVIDER, Model

FIELDS = ("provider", "model", "reasoningEffort", "providerAccountId")
ACCOUNT_ID = re.compile(r"default|a[0-9a-f]{16}")


@dataclass(frozen=True)
class Settings:
    provider: str = MODELS[0].provider
    model: str = MODELS[0].id
    effort: str = MODELS[0].default_effort
    account: str | None = None

    @property
    def sign_in(self) -> str:
        """Names the provider account that the agent's work is billed to."""
        return f"{self.provider}/{self.account or 'default'}"

    def changed(self, change: Json) -> "Settings":
        """Returns the settings that the body of a request asks for."""
        _validate(change)
        model = self._choose_model(change.get("provider"), change.get("model"))
        effort = change.get("reasoningEffort", self.effort if self.effort in model.efforts else model.default_effort)
        _require_offered("effort", effort, list(model.efforts))
        account = change.get("providerAccountId", self.account if model.provider == self.provider else None)
        accounts = ["default", SPARE_ACCOUNT] if model.provider == SPARE_PROVIDER else ["default"]
        _require_offered("account", account or "default", accounts)
        return Settings(model.provider, model.id, effort, None if account == "default" else account)

    def _choose_model(self, provider: str | None, model: str | None) -> Model:
        if provider is not None:
            _require_offered("provider", provider, sorted({m.provider for m in MODELS}))
        offered = {m.id: m for m in MODELS if provider in (None, m.provider)}
        if model is None:
            model = self.model if provider is None else next(iter(offered))
        _require_offered("model", model, list(offered))
        return offered[model]


def _validate(change: Json) -> None:
    if not change or any(name not in FIELDS for name in change):
        raise BadRequest(f"Give one or more of {', '.join(FIELDS)}, and nothing else.")
    for name in change.keys() & {"provider", "model"}:
        text_field(change, name)
    if "reasoningEffort" in change and change["reasoningEffort"] not in EFFORTS:
        raise BadRequest(f"`reasoningEffort` must be one of {', '.join(EFFORTS)}.")
    account = optional_field(change, "providerAccountId", str)
    if account is not None and not ACCOUNT_ID.fullmatch(account):
        raise BadRequest("`providerAccountId` must be `default`, null or the id of an account.")


def _require_offered(what: str, value: str, offered: list[str]) -> None:
    if value not in offered:
        raise Conflict(f"That {what} is not on offer. Valid values: {', '.join(offered)}.")
