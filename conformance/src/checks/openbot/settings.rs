use agentwire_spec::control::Model;
use agentwire_spec::openbot::{AccountId, AgentSettings, Effort};

use super::prelude::*;

checks! {
    settings::REPLY, ROUTE => the_route_exists;
    settings::REPLY, turns(0).changing() => the_reply_is_the_agents_own;
    settings::FIELDS, PROBES => only_the_four_settings_are_taken;
    settings::APPLIED, turns(0).on_agents(2).changing() => each_change_is_made_and_no_more, given [settings::REPLY];
    settings::FIELDS, turns(0).changing() => a_null_is_refused_or_changes_nothing, given [settings::APPLIED];
    settings::MODEL, turns(0).changing() => a_model_brings_its_provider, given [settings::APPLIED];
    settings::PROVIDER, turns(0).changing() => a_provider_brings_its_default_model, given [settings::APPLIED];
    settings::EFFORT, turns(0).changing() => an_effort_stays_wherever_it_can, given [settings::APPLIED];
    settings::EFFORT, turns(0).changing() => so_it_does_under_a_model_or_provider_alone,
        given [settings::APPLIED, settings::MODEL, settings::PROVIDER];
    settings::UNLISTED, turns(0).changing() => what_is_not_on_offer_gets_409, given [settings::APPLIED];
    settings::ACCOUNT, turns(0).changing() => only_known_accounts_are_taken, given [settings::APPLIED];
    settings::ACCOUNT_RESET, turns(0).changing() => the_own_sign_in_reads_as_null, given [settings::ACCOUNT];
    settings::BUSY, turns(1).scripted().changing() => a_working_agent_keeps_its_provider,
        given [settings::APPLIED, settings::MODEL, settings::PROVIDER];
    settings::BUSY, turns(1).scripted().changing() => a_working_agent_keeps_its_account,
        given [settings::APPLIED, settings::ACCOUNT];
    settings::WHILE_WORKING, turns(1).scripted().changing() => a_working_agent_may_change_its_effort;
}

/// Expects a change to succeed.
async fn changed(cx: &Cx, agent: &Agent, change: Value) -> Checked<AgentSettings> {
    cx.send_change(agent.change(change)).await?.succeeds()?.parse()
}

pub fn choice(settings: &AgentSettings) -> [&str; 3] {
    [&settings.provider, &settings.model, &settings.reasoning_effort]
}

async fn the_reply_is_the_agents_own(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let settings = agent.set(json!({ "providerAccountId": null })).await?;
    cx.ensure_eq("the id and name", (settings.id, settings.name), (agent.id, agent.name))
}

async fn only_the_four_settings_are_taken(cx: &Cx) -> Checked {
    every_route_refuses(cx, &[ChangeSettings::INFO], async |probe| {
        let change = |settings: Value| probe.agent.change(settings);
        probe.is_refused(400, change(json!({}))).await?;
        probe.gets(400, change(json!({ "noSuchSetting": true }))).await?;
        if !probe.is_live() {
            probe.leave_untried();
            return Ok(());
        }
        for (field, value) in [
            ("name", json!("Mallory")),
            ("localScripts", json!(true)),
            ("permissions", json!({})),
            ("constructor", json!(1)),
        ] {
            probe.gets(400, change(json!({ field: value }))).await?;
            probe.gets(400, probe.request().with_field(field, value)).await?;
        }
        for field in ["provider", "model", "reasoningEffort", "providerAccountId"] {
            for value in [json!(7), json!(true), json!({})] {
                probe.is_refused(400, probe.request().with_field(field, value)).await?;
            }
        }
        Ok(())
    })
    .await
}

async fn a_null_is_refused_or_changes_nothing(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let before = agent.settings().await?;
    for field in ["provider", "model", "reasoningEffort"] {
        let reply = cx.send(agent.change(json!({ field: null, "providerAccountId": null }))).await?;
        reply.ensure(reply.is_refusal() || reply.is_success(), "a 4xx, or 200")?;
        cx.ensure_eq("the settings after a null", &agent.settings().await?, &before)?;
    }
    Ok(())
}

async fn each_change_is_made_and_no_more(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let Catalogue { models, .. } = &*agent.catalogue().await?;
    if models.iter().map(|model| model.efforts.len()).sum::<usize>() < 2 {
        return skip("needs `models` in the target, with two models or efforts");
    }
    let untouched = other.settings().await?;
    for model in models {
        agent.choose(model, None).await?;
        for effort in &model.efforts {
            let expected = [&model.provider, &model.model, effort].map(String::as_str);
            let reply = changed(cx, &agent, json!({ "reasoningEffort": effort })).await?;
            cx.ensure_eq("the settings after a change of effort", choice(&reply), expected)?;
            cx.ensure_eq("the settings when read again", choice(&agent.settings().await?), expected)?;
        }
        cx.ensure_eq("another agent's settings", &other.settings().await?, &untouched)?;
    }
    // Change all three at once, with an effort that the previous model may not support.
    for (model, effort) in
        models.iter().flat_map(|it| [it.efforts.first(), it.efforts.last()].map(|effort| (it, effort)))
    {
        let reply = agent.choose(model, effort.map(String::as_str)).await?;
        let expected = [&model.provider, &model.model, effort.unwrap_or(&reply.reasoning_effort)].map(String::as_str);
        cx.ensure_eq("the settings after a change of all three", choice(&reply), expected)?;
    }
    Ok(())
}

async fn a_model_brings_its_provider(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (from, to) = agent.catalogue().await?.across_providers()?;
    agent.choose(&from, None).await?;
    let reply = changed(cx, &agent, json!({ "model": to.model })).await?;
    cx.ensure_eq("the provider and model", [&reply.provider, &reply.model], [&to.provider, &to.model])
}

async fn a_provider_brings_its_default_model(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let catalogue = agent.catalogue().await?;
    let mut moves = catalogue.pairs().filter(|(from, to)| from.provider != to.provider).peekable();
    if moves.peek().is_none() {
        return skip(Catalogue::TWO_PROVIDERS);
    }
    for (from, to) in moves {
        // Select `to` first, to catch a host that restores the provider's last used model instead of its default.
        agent.choose(to, None).await?;
        agent.choose(from, None).await?;
        let reply = changed(cx, &agent, json!({ "provider": to.provider })).await?;
        cx.ensure_eq("the provider", &reply.provider, &to.provider)?;
        let own: Vec<&str> =
            catalogue.models.iter().filter(|it| it.provider == to.provider).map(|it| it.model.as_str()).collect();
        match catalogue.is_from_target {
            true => cx.ensure_eq("the model", reply.model.as_str(), own[0])?,
            false => cx.ensure(reply.model != from.model, "a model of the new provider", &reply.model)?,
        }
    }
    Ok(())
}

/// Switches the agent between models, starting from each effort. `to_reach` returns the changes that make the switch.
async fn keeps_or_falls_back(cx: &Cx, to_reach: impl Fn(&Model, &Model) -> Vec<Value>) -> Checked {
    let (agent, mut has_fallen_back) = (cx.agent(), false);
    for (from, to) in agent.catalogue().await?.pairs().take(12) {
        for (change, effort) in
            to_reach(from, to).iter().flat_map(|it| from.efforts.iter().map(move |effort| (it, effort)))
        {
            agent.choose(from, Some(effort)).await?;
            let now = changed(cx, &agent, change.clone()).await?.reasoning_effort;
            has_fallen_back |= !to.efforts.contains(effort);
            match (to.efforts.contains(effort), &to.default_effort) {
                (true, _) => cx.ensure_eq("an effort that the new model supports", &now, effort)?,
                (false, Some(default)) => {
                    cx.ensure_eq("the effort after a change to a model that does not support it", &now, default)?
                }
                (false, None) => cx.ensure(now != *effort, "an effort that the new model supports", now)?,
            }
        }
    }
    if has_fallen_back { Ok(()) } else { skip("needs `models` in the target that support different efforts") }
}

async fn an_effort_stays_wherever_it_can(cx: &Cx) -> Checked {
    keeps_or_falls_back(cx, |_, to| vec![json!({ "provider": to.provider, "model": to.model })]).await
}

async fn so_it_does_under_a_model_or_provider_alone(cx: &Cx) -> Checked {
    let catalogue = cx.agent().catalogue().await?;
    keeps_or_falls_back(cx, |from, to| {
        let is_default =
            catalogue.is_from_target && catalogue.models.iter().find(|it| it.provider == to.provider) == Some(to);
        let by_provider = (is_default && from.provider != to.provider).then(|| json!({ "provider": to.provider }));
        catalogue.is_unique(to).then(|| json!({ "model": to.model })).into_iter().chain(by_provider).collect()
    })
    .await
}

async fn what_is_not_on_offer_gets_409(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let catalogue = agent.catalogue().await?;
    let refused = async |change: Value, valid: &[String]| {
        let before = agent.settings().await?;
        let reply = cx.send(agent.change(change)).await?.is(409)?;
        reply.ensure(
            valid.iter().all(|value| reply.text.contains(value)),
            format!("the valid values, among them {}", quote(&valid)),
        )?;
        cx.ensure_eq("the settings after a refused change", agent.settings().await?, before)
    };
    // A host with many models may name only some of them, and may or may not include other providers' models.
    let Model { model, efforts, .. } = &catalogue.models[0];
    let models_of = |provider: &str| {
        Vec::from_iter(catalogue.models.iter().find(|it| it.provider == provider).map(|it| it.model.clone()))
    };
    let models = [model.clone()];
    agent.choose(&catalogue.models[0], efforts.first().map(String::as_str)).await?;
    refused(json!({ "model": Catalogue::UNLISTED }), &models).await?;
    if let Some(effort) = efforts.last() {
        refused(json!({ "model": Catalogue::UNLISTED, "reasoningEffort": effort }), &models).await?;
    }
    if let Ok((from, to)) = catalogue.across_providers() {
        refused(json!({ "provider": from.provider, "model": to.model }), &models_of(&from.provider)).await?;
    }
    for model in &catalogue.models {
        if let Some(effort) = Effort::ALL.iter().find(|effort| !model.efforts.contains(&effort.to_string())) {
            refused(
                json!({ "provider": model.provider, "model": model.model, "reasoningEffort": effort }),
                &model.efforts,
            )
            .await?;
            agent.choose(model, None).await?;
            refused(json!({ "reasoningEffort": effort }), &model.efforts).await?;
        }
    }
    // A word that is not a provider or an effort at all may be refused as malformed instead.
    let before = agent.settings().await?;
    for field in ["provider", "reasoningEffort"] {
        let reply = cx.send(agent.change(json!({ field: "no-such-word" }))).await?;
        reply.ensure(reply.is_refusal(), "400 or 409")?;
    }
    cx.ensure_eq("the settings after a refused change", agent.settings().await?, before)
}

async fn only_known_accounts_are_taken(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let own = changed(cx, &agent, json!({ "providerAccountId": AccountId::DEFAULT })).await?;
    let before = agent.use_spare_account().await?.unwrap_or(own);
    let other_effort = if before.reasoning_effort == Effort::Low.as_str() { Effort::Medium } else { Effort::Low };
    for unknown in ["a0123456789abcde9", "nobody"] {
        for change in [
            json!({ "providerAccountId": unknown }),
            json!({ "providerAccountId": unknown, "reasoningEffort": other_effort }),
        ] {
            let reply = cx.send(agent.change(change)).await?;
            reply.ensure(reply.is_refusal(), "a 4xx")?;
        }
    }
    cx.ensure_eq("the settings after refused changes", &agent.set(json!({ "model": before.model })).await?, &before)?;
    cx.ensure_eq("the settings after a change that names no account", &agent.settings_like(&before).await?, &before)?;
    // An account belongs to one provider.
    let elsewhere = agent.catalogue().await?.models.iter().find(|model| model.provider != before.provider).cloned();
    if let (Some(Model { provider, .. }), Some(spare)) = (elsewhere, &cx.run.target().spare_account) {
        let reply = cx.send(agent.change(json!({ "provider": provider, "providerAccountId": spare.id }))).await?;
        reply.ensure(reply.is_refusal(), "a 4xx for the account of another provider")?;
    }
    let account = agent.settings().await?.provider_account_id;
    cx.ensure(
        account.as_deref().is_none_or(|id| id == AccountId::DEFAULT),
        "the provider's own sign-in after null",
        account,
    )
}

async fn the_own_sign_in_reads_as_null(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let Catalogue { models, .. } = &*agent.catalogue().await?;
    if let Some(spare) = agent.use_spare_account().await?
        && let Some(elsewhere) = models.iter().find(|model| model.provider != spare.provider)
    {
        cx.ensure_eq(
            "the account after a change of provider",
            agent.choose(elsewhere, None).await?.provider_account_id,
            None::<String>,
        )?;
        agent.use_spare_account().await?;
    }
    let reply = changed(cx, &agent, json!({ "providerAccountId": AccountId::DEFAULT })).await?;
    cx.ensure_eq("the account after `default`", reply.provider_account_id, None::<String>)
}

/// Expects each of `changes` to get 409 while a turn is held. A host may defer changes instead, as the vendor's server
/// does. But a host that refuses the first change does not defer, so it must refuse the others too.
async fn are_refused_meanwhile(cx: &Cx, agent: &Agent, before: AgentSettings, changes: &[Value]) -> Checked {
    let held = agent.hold().await?;
    let mut is_deferred = None;
    for change in changes {
        let reply = cx.send(agent.change(change.clone())).await?;
        if !*is_deferred.get_or_insert(reply.is_success()) {
            reply.is(409)?;
        }
    }
    agent.still_waits(&held.delivery, &held.approval.request_id).await?;
    agent.release(&held).await?;
    if is_deferred == Some(true) {
        return Ok(());
    }
    cx.ensure_eq("the settings after changes that got 409", &agent.settings_like(&before).await?, &before)?;
    let accepted = async || Ok(cx.send(agent.change(changes[0].clone())).await?.is_success().then_some(()));
    cx.until("an idle agent to accept the change", accepted).await
}

async fn a_working_agent_keeps_its_provider(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (from, to) = agent.catalogue().await?.across_providers()?;
    agent.choose(&from, None).await?;
    let spare = cx.run.target().spare_account.clone().filter(|spare| spare.provider == from.provider);
    let mut changes = vec![
        json!({ "provider": to.provider }),
        json!({ "model": to.model }),
        json!({ "provider": to.provider, "model": to.model }),
    ];
    changes.extend(spare.map(|spare| json!({ "providerAccountId": spare.id })));
    are_refused_meanwhile(cx, &agent, agent.settings().await?, &changes).await
}

async fn a_working_agent_keeps_its_account(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let Some(before) = agent.use_spare_account().await? else { return skip("needs `spareAccount` in the target") };
    let elsewhere = agent.catalogue().await?.models.iter().find(|it| it.provider != before.provider).cloned();
    let mut changes = vec![json!({ "providerAccountId": AccountId::DEFAULT }), json!({ "providerAccountId": null })];
    changes.extend(elsewhere.map(|model| json!({ "provider": model.provider })));
    are_refused_meanwhile(cx, &agent, before, &changes).await
}

async fn a_working_agent_may_change_its_effort(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let catalogue = agent.catalogue().await?;
    let Some(model) = catalogue.models.iter().find(|model| model.efforts.len() >= 2) else {
        return skip("needs `models` in the target, with one that has two efforts");
    };
    agent.choose(model, Some(&model.efforts[0])).await?;
    let held = agent.hold().await?;
    let reply = cx.send(agent.change(json!({ "model": model.model, "reasoningEffort": model.efforts[1] }))).await?;
    agent.release(&held).await?;
    reply.succeeds().map(drop)
}
