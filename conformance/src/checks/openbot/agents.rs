use std::collections::HashSet;

use futures_util::future::try_join_all;

use super::prelude::*;

checks! {
    agents::LIST, NOTHING => each_agent_is_listed_once;
    agents::ALLOWED_ONLY, NOTHING => an_agent_that_is_off_is_not_listed;
    agents::ALLOWED_ONLY, NOTHING => each_listed_agent_can_be_read;
    agents::ALLOWED_ONLY, NOTHING.disposable() => no_unlisted_agent_takes_work,
        given [guard::LOCAL_SCRIPTS, agents::UNKNOWN];
    agents::ALLOWED_ONLY, turns(0).on_agents(2).control(&["local-scripts"]) => the_list_follows_the_switch;
    agents::UNKNOWN, NOTHING => a_request_for_nobody_is_refused;
    agents::UNKNOWN, PROBES => a_request_for_nobody_falls_to_no_one_else;
    agents::UNAVAILABLE, PROBES.control(&["hide", "unhide"]) => a_hidden_agent_takes_no_work;
    agents::HIDDEN, turns(1).scripted().control(&["hide", "unhide"]) => a_hidden_agent_can_still_be_answered,
        given [approval::RESUMES];
}

/// Splits an id into its prefix and its trailing digits.
pub fn numbered(id: &str) -> (&str, &str) {
    id.split_at(id.trim_end_matches(|c: char| c.is_ascii_digit()).len())
}

/// The ids that are missing from a numbered list, such as `agent-3` between `agent-2` and `agent-4`, and the id after
/// the last one.
fn gaps(cx: &Cx) -> Vec<Agent> {
    let pool = cx.run.pool();
    let successors = pool.listed.iter().filter_map(|agent| {
        let (stem, digits) = numbered(&agent.id);
        Some(format!("{stem}{:0width$}", digits.parse::<u32>().ok()?.checked_add(1)?, width = digits.len()))
    });
    successors
        .filter(|id| pool.listed.iter().all(|agent| agent.id != *id))
        .take(3)
        .map(|id| cx.agent_with_id(&id))
        .collect()
}

/// An agent with Local scripts off: the target's, or else an unlisted agent that gets 403 while an unknown id does not.
pub async fn off_agent(cx: &Cx) -> Checked<Agent> {
    if let Some(id) = &cx.run.target().off_agent {
        return Ok(cx.agent_with_id(id));
    }
    for agent in gaps(cx) {
        for route in [ListPending::INFO, SendMessage::INFO].into_iter().filter(|route| cx.has(route)) {
            let gets_403 = async |agent: &Agent| Checked::Ok(cx.send(agent.decoy(route)).await?.status == 403);
            if gets_403(&agent).await? && !gets_403(&cx.agent_with_id(&random_id())).await? {
                return Ok(agent);
            }
        }
    }
    skip("needs `offAgent` in the target")
}

async fn each_agent_is_listed_once(cx: &Cx) -> Checked {
    let mut ids = HashSet::new();
    for agent in cx.list_agents().await? {
        let mut routines = HashSet::new();
        cx.ensure(agent.routines.iter().all(|routine| routines.insert(&routine.id)), "each routine once", &agent)?;
        cx.ensure(ids.insert(agent.id.clone()), "each agent once", &agent)?;
    }
    Ok(())
}

async fn is_listed(cx: &Cx, agent: &Agent) -> Checked<bool> {
    Ok(cx.list_agents().await?.iter().any(|listed| listed.id == agent.id))
}

async fn an_agent_that_is_off_is_not_listed(cx: &Cx) -> Checked {
    let off = off_agent(cx).await?;
    cx.ensure(!is_listed(cx, &off).await?, "a list without the agent that is off", off.id)
}

async fn each_listed_agent_can_be_read(cx: &Cx) -> Checked {
    let listed: Vec<Agent> = cx.run.pool().listed.iter().take(500).map(|agent| cx.agent_with_id(&agent.id)).collect();
    let route = cx.plain_route();
    let is_on = async |agent: &Agent| {
        let reply = cx.send(agent.decoy(route)).await?;
        reply.ensure(reply.status != 403, "a listed agent to allow local scripts")
    };
    try_join_all(listed.iter().map(is_on)).await?;
    // On a host in real use, all agents may be hidden, so an empty list is a miss only on a disposable host.
    if listed.is_empty() && cx.run.options.disposable {
        return Err(cx.miss("an agent in the list, since a host listens only while one allows local scripts", "none"));
    }
    cx.bystander().map(drop)
}

async fn no_unlisted_agent_takes_work(cx: &Cx) -> Checked {
    let unlisted = gaps(cx);
    for agent in &unlisted {
        let reply = cx.send(agent.message(&cx.harmless())).await?;
        reply.ensure(!reply.is_success(), "an agent that takes messages to be listed")?;
    }
    if unlisted.is_empty() { off_agent(cx).await.map(drop) } else { Ok(()) }
}

async fn the_list_follows_the_switch(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    for enabled in [false, true] {
        agent.set_local_scripts(enabled).await?;
        cx.ensure_eq("whether the agent is listed", is_listed(cx, &agent).await?, enabled)?;
        cx.ensure(is_listed(cx, &other).await?, "another agent to stay listed", &other.id)?;
    }
    Ok(())
}

async fn a_request_for_nobody_is_refused(cx: &Cx) -> Checked {
    cx.on_each(&agent_routes(), async |route| {
        // Every JavaScript object has properties with these names.
        for nobody in [random_id().as_str(), "constructor", "__proto__"].map(|id| cx.agent_with_id(id)) {
            let reply = cx.send(nobody.decoy(route)).await?;
            match [RunRoutine::INFO, ReadDelivery::INFO].contains(&route) {
                true => drop(reply.is(404)?),
                // A decoy is also invalid for another reason, which a host may report first.
                false => reply.ensure(reply.is_refusal(), "a 4xx")?,
            }
        }
        Ok(())
    })
    .await
}

async fn a_request_for_nobody_falls_to_no_one_else(cx: &Cx) -> Checked {
    every_route_refuses(cx, &agent_routes(), async |probe| {
        probe.gets_documented(404, probe.request().with_first_id(|_| random_id())).await?;
        probe.gets_documented(404, probe.request().with_first_id(|id| format!("{id}{}", marker()))).await
    })
    .await
}

async fn a_hidden_agent_takes_no_work(cx: &Cx) -> Checked {
    every_route_refuses(cx, &[RunRoutine::INFO, SendMessage::INFO], async |probe| {
        cx.act(Action::Hide { agent: probe.agent.id.clone() }).await?;
        let refused = probe.gets(409, probe.request()).await;
        cx.act(Action::Unhide { agent: probe.agent.id.clone() }).await.and(refused)
    })
    .await
}

async fn a_hidden_agent_can_still_be_answered(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let held = agent.hold().await?;
    cx.act(Action::Hide { agent: agent.id.clone() }).await?;
    cx.ensure(!is_listed(cx, &agent).await?, "a list without the hidden agent", &agent.id)?;
    cx.send(agent.decision(&held.approval.request_id, Decision::Accept)).await?.succeeds()?;
    cx.act(Action::Unhide { agent: agent.id.clone() }).await?;
    agent.ended(&held.delivery).await.map(drop)
}
