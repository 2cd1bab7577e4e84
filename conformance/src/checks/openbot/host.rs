use agentwire_spec::openbot::DiscoveryFile;
use futures_util::future::try_join_all;

use super::prelude::*;
use crate::checks::listener::{abandon, another_address_of_this_machine_is_not_served};
use crate::wire;

checks! {
    host::ANSWERS, NOTHING => each_route_replies;
    host::ANSWERS, NOTHING.alone() => clients_that_hang_up_do_no_harm;
    host::LOOPBACK, NOTHING => another_address_of_this_machine_is_not_served;
    host::NEW_PORT, NOTHING.stops() => a_restart_moves_the_port;
    host::NEW_PORT, NOTHING.kills() => a_restart_moves_the_port;
    host::NEW_TOKEN, NOTHING.stops() => a_restart_retires_the_token, given [guard::TOKEN];
    host::NEW_TOKEN, NOTHING.kills() => a_restart_retires_the_token, given [guard::TOKEN];
    host::FOLLOWS_AGENTS, NOTHING.control(&["local-scripts"]) => the_last_agent_takes_the_listener_with_it,
        given [agents::ALLOWED_ONLY, files::PRIVATE, files::HEADERS];
}

async fn each_route_replies(cx: &Cx) -> Checked {
    let agent = cx.agent_with_id(&random_id());
    let routes = ALL_ROUTES.iter().filter(|route| cx.can_use(route));
    cx.for_each(routes, async |route| cx.status_of(agent.decoy(route)).await.map(drop)).await
}

async fn clients_that_hang_up_do_no_harm(cx: &Cx) -> Checked {
    let agent = cx.bystander()?;
    for route in body_routes() {
        cx.within(1, "a connection", abandon(&agent.decoy(route))).await?;
    }
    each_route_replies(cx).await
}

async fn a_restart_moves_the_port(cx: &Cx) -> Checked {
    let old = cx.endpoint().address.port();
    // The new port may equal the old one by chance, but not twice in a row.
    for _ in 0..2 {
        cx.restart().await?;
        if cx.endpoint().address.port() != old {
            return Ok(());
        }
    }
    Err(cx.miss("a new port at each start", format!("port {old} three times in a row")))
}

async fn a_restart_retires_the_token(cx: &Cx) -> Checked {
    let old = cx.endpoint().token.unwrap_or_default();
    cx.restart().await?;
    if cx.endpoint().token.as_ref() == Some(&old) {
        return Err(cx.miss("a new token", "the old one"));
    }
    let stale = cx.list_request().secret_header("Authorization", format!("Bearer {old}"), "Bearer <the old token>");
    cx.send(stale).await?.is(401).map(drop)
}

async fn the_last_agent_takes_the_listener_with_it(cx: &Cx) -> Checked {
    let last = cx.bystander()?;
    let listed = cx.list_agents().await?;
    let others: Vec<Agent> =
        listed.iter().filter(|agent| agent.id != last.id).map(|agent| cx.agent_with_id(&agent.id)).collect();
    let files = || cx.run.host.endpoints().files();
    let is_served = async || {
        let reply = tokio::time::timeout(cx.run.options.timeout, wire::send(cx.record(cx.list_request()))).await;
        reply.is_ok_and(|reply| reply.is_ok_and(|reply| reply.status != 401))
    };

    try_join_all(others.iter().map(|agent| agent.set_local_scripts(false))).await?;
    cx.ensure_eq("whether the listener is open while one agent is left", is_served().await, true)?;
    cx.ensure_eq("the number of files while one agent is left", files().len(), DiscoveryFile::ALL.len())?;

    last.set_local_scripts(false).await?;
    cx.until("the files to be removed when the last agent is turned off", async || {
        Ok(files().is_empty().then_some(()))
    })
    .await?;
    cx.until(
        "the listener to close when the last agent is turned off",
        async || Ok((!is_served().await).then_some(())),
    )
    .await?;

    last.set_local_scripts(true).await?;
    let is_back = async || Ok((cx.run.host.relocate().await.is_ok() && is_served().await).then_some(()));
    cx.until("the files and the listener to return when an agent is turned on", is_back).await?;
    super::files::headers_is_what_curl_needs(cx).await?;
    if cfg!(unix) {
        super::files::only_the_owner_can_read_them(cx).await?;
    }
    try_join_all(others.iter().map(|agent| agent.set_local_scripts(true))).await.map(drop)
}
