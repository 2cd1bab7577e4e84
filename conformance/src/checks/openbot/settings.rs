use agentwire_spec::control::Model;
use agentwire_spec::openbot::{AccountId, AgentSettings, Effort};

use super::prelude::*;

checks! {
    settings::REPLY, turns(0).changing() => the_reply_is_the_agents_own;
    settings::FIELDS, NOTHING => only_the_four_settings_are_taken;
    settings::APPLIED, turns(0).on_agents(2).changing() => each_change_is_made_and_no_more;
    settings::MODEL, turns(0).changing() => a_model_brings_its_provider;
    settings::PROVIDER, turns(0).changing() => a_provider_brings_its_default_model;
    settings::EFFORT, turns(0).changing() => an_effort_stays_wherever_it_can;
    settings::UNLISTED, turns(0).changing() => what_is_not_on_offer_gets_409;
    settings::ACCOUNT, turns(0).changing() => only_known_accounts_are_taken;
    settings::ACCOUNT_RESET, turns(0).changing() => the_own_sign_in_reads_as_null;
    settings::BUSY, turns(1).scripted().changing() => a_working_agent_keeps_its_provider;
    settings::WHILE_WORKING, turns(1).scripted().changing() => a_working_agent_may_change_its_effort;
    settings::RESTART, turns(0).restarts() => settings_outlive_the_host;
    settings::RESTART, turns(0).on_agents(2).control(&["local-scripts"]).restarts() => an_agent_that_is_turned_off_stays_off;
}

/// Expects a change to succeed.
async fn changed(cx: &Cx, agent: &Agent, change: Value) -> Checked<AgentSettings> {
    cx.send_change(agent.change(change)).await?.succeeds()?.parse()
}

fn choice(settings: &AgentSettings) -> [&str; 3] {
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

async fn each_change_is_made_and_no_more(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let models = &agent.catalogue().await?.models;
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
    Ok(())
}

async fn a_model_brings_its_provider(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (from, to) = agent.catalogue().await?.across_providers()?;
    agent.choose(from, None).await?;
    let reply = changed(cx, &agent, json!({ "model": to.model })).await?;
    cx.ensure_eq("the provider and model", [&reply.provider, &reply.model], [&to.provider, &to.model])
        .given(&[settings::APPLIED])
}

async fn a_provider_brings_its_default_model(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let catalogue = agent.catalogue().await?;
    let mut moves = catalogue.pairs().filter(|(from, to)| from.provider != to.provider).peekable();
    if moves.peek().is_none() {
        return skip(Catalogue::TWO_PROVIDERS);
    }
    cx.rely_on(settings::APPLIED);
    for (from, to) in moves {
        // The model that the agent last had of that provider is not its default.
        agent.choose(to, None).await?;
        agent.choose(from, None).await?;
        let reply = changed(cx, &agent, json!({ "provider": to.provider })).await?;
        cx.ensure_eq("the provider", &reply.provider, &to.provider)?;
        let own: Vec<&str> =
            catalogue.models.iter().filter(|it| it.provider == to.provider).map(|it| it.model.as_str()).collect();
        match catalogue.is_told {
            true => cx.ensure_eq("the model", reply.model.as_str(), own[0])?,
            false => cx.ensure(reply.model != from.model, "a model of the new provider", &reply.model)?,
        }
    }
    Ok(())
}

async fn an_effort_stays_wherever_it_can(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let mut has_fallen_back = false;
    cx.rely_on(settings::APPLIED);
    for (from, to) in agent.catalogue().await?.pairs().take(12) {
        for effort in &from.efforts {
            agent.choose(from, Some(effort)).await?;
            let now =
                changed(cx, &agent, json!({ "provider": to.provider, "model": to.model })).await?.reasoning_effort;
            has_fallen_back |= !to.efforts.contains(effort);
            match (to.efforts.contains(effort), &to.default_effort) {
                (true, _) => cx.ensure_eq("an effort that the new model supports", &now, effort)?,
                (false, Some(default)) => {
                    cx.ensure_eq("the effort, which the new model did not support,", &now, default)?
                }
                (false, None) => cx.ensure(now != *effort, "an effort that the new model supports", now)?,
            }
        }
    }
    if has_fallen_back { Ok(()) } else { skip("needs `models` in the target, of which one lacks an effort of another") }
}

async fn what_is_not_on_offer_gets_409(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let catalogue = agent.catalogue().await?;
    let refused = async |change: Value, valid: &[String]| {
        let before = agent.settings().await?;
        let reply = cx.send(agent.change(change)).await?.is(409)?;
        reply.ensure(
            valid.is_empty() || valid.iter().any(|value| reply.text.contains(value)),
            format!("the valid values, such as {valid:?}"),
        )?;
        cx.ensure_eq("the settings after a refused change", agent.settings().await?, before)
    };
    let models: Vec<String> = catalogue.models.iter().map(|model| model.model.clone()).collect();
    let Model { efforts, .. } = &catalogue.models[0];
    agent.choose(&catalogue.models[0], efforts.first().map(String::as_str)).await?;
    refused(json!({ "model": Catalogue::UNLISTED }), &models).await?;
    if let Some(effort) = efforts.last() {
        refused(json!({ "model": Catalogue::UNLISTED, "reasoningEffort": effort }), &models).await?;
    }
    if let Ok((from, to)) = catalogue.across_providers() {
        refused(json!({ "provider": from.provider, "model": to.model }), &models).await?;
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
    // A word that is no provider or effort at all may be called malformed instead.
    let before = agent.settings().await?;
    for field in ["provider", "reasoningEffort"] {
        let reply = cx.send(agent.change(json!({ field: "no-such-word" }))).await?;
        reply.ensure(reply.is_refusal(), "400 or 409")?;
    }
    cx.ensure_eq("the settings after a refused change", agent.settings().await?, before)
}

/// Puts the agent on the target's spare account, if it names one.
async fn use_spare_account(cx: &Cx, agent: &Agent) -> Checked<Option<AgentSettings>> {
    let Some(spare) = &cx.run.target.spare_account else {
        cx.leave_untried("needs `spareAccount` in the target");
        return Ok(None);
    };
    agent.set(json!({ "provider": spare.provider })).await?;
    let cx = cx.under(settings::ACCOUNT);
    let reply = changed(&cx, agent, json!({ "providerAccountId": spare.id })).await?;
    cx.ensure_eq("the account", reply.provider_account_id.as_ref(), Some(&spare.id))?;
    Ok(Some(reply))
}

async fn only_known_accounts_are_taken(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let own = changed(cx, &agent, json!({ "providerAccountId": AccountId::DEFAULT })).await?;
    let before = use_spare_account(cx, &agent).await?.unwrap_or(own);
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
    cx.rely_on(settings::APPLIED);
    cx.ensure_eq("the settings after refused changes", &agent.set(json!({ "model": before.model })).await?, &before)?;
    let account = agent.settings().await?.provider_account_id;
    cx.ensure(
        account.as_deref().is_none_or(|id| id == AccountId::DEFAULT),
        "the provider's own sign-in after null",
        account,
    )
}

async fn the_own_sign_in_reads_as_null(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let models = &agent.catalogue().await?.models;
    cx.rely_on(settings::ACCOUNT);
    if let Some(spare) = use_spare_account(cx, &agent).await?
        && let Some(elsewhere) = models.iter().find(|model| model.provider != spare.provider)
    {
        cx.ensure_eq(
            "the account after a change of provider",
            agent.choose(elsewhere, None).await?.provider_account_id,
            None::<String>,
        )?;
        use_spare_account(cx, &agent).await?;
    }
    let reply =
        changed(cx, &agent, json!({ "providerAccountId": AccountId::DEFAULT })).await.given(&[settings::ACCOUNT])?;
    cx.ensure_eq("the account after `default`", reply.provider_account_id, None::<String>)
}

async fn a_working_agent_keeps_its_provider(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (from, to) = agent.catalogue().await?.across_providers()?;
    agent.choose(from, None).await?;
    let before = agent.settings().await?;
    let spare = cx.run.target.spare_account.as_ref().filter(|spare| spare.provider == from.provider);
    let changes = [json!({ "provider": to.provider }), json!({ "model": to.model })];

    let held = agent.hold().await?;
    let mut is_put_off = false;
    for change in changes.into_iter().chain(spare.map(|spare| json!({ "providerAccountId": spare.id }))) {
        let reply = cx.send(agent.change(change)).await?;
        is_put_off |= reply.is_success();
        reply
            .ensure(is_put_off || reply.status == 409, "409, or 200 for a change that is put off")
            .given(&[settings::MODEL, settings::PROVIDER])?;
    }
    agent.still_waits(&held.delivery, &held.approval.request_id).await?;
    agent.release(&held).await?;
    if is_put_off {
        return Ok(());
    }
    cx.ensure_eq(
        "the settings after changes that got 409",
        &agent.set(json!({ "reasoningEffort": before.reasoning_effort })).await?,
        &before,
    )?;
    let accepted =
        async || Ok(cx.send(agent.change(json!({ "provider": to.provider }))).await?.is_success().then_some(()));
    cx.until("an idle agent to accept the change", accepted).await.given(&[settings::PROVIDER])
}

async fn a_working_agent_may_change_its_effort(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let Some(model) = agent.catalogue().await?.models.iter().find(|model| model.efforts.len() >= 2) else {
        return skip("needs `models` in the target, with one that has two efforts");
    };
    agent.choose(model, Some(&model.efforts[0])).await?;
    let held = agent.hold().await?;
    let reply = cx.send(agent.change(json!({ "model": model.model, "reasoningEffort": model.efforts[1] }))).await?;
    agent.release(&held).await?;
    reply.succeeds().map(drop)
}

async fn settings_outlive_the_host(cx: &Cx) -> Checked {
    let agent = cx.agent();
    for (model, effort) in agent.catalogue().await?.contrasts() {
        agent.choose(model, effort).await?;
        let before = agent.settings().await?;
        // To read them is to write them, which would hide a host that keeps them for one start only.
        for _ in 0..2 {
            cx.restart(Ending::Stop).await?;
        }
        cx.ensure_eq("the settings after two restarts", agent.settings().await?, before)?;
    }
    Ok(())
}

async fn an_agent_that_is_turned_off_stays_off(cx: &Cx) -> Checked {
    // The other one keeps the listener up.
    let [agent, _] = cx.agents();
    agent.set_local_scripts(false).await?;
    cx.restart(Ending::Stop).await?;
    let reply = cx.send(agent.request(ListPending::INFO, "")).await?;
    agent.set_local_scripts(true).await?;
    reply.is(403).given(&[guard::LOCAL_SCRIPTS]).map(drop)
}
