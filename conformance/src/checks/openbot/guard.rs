use ::http::Method;
use agentwire_spec::RouteInfo;

use super::agents::{numbered, off_agent};
use super::prelude::*;

checks! {
    guard::TOKEN, PROBES => no_token_gets_401;
    guard::TOKEN, PROBES => anything_but_the_token_gets_401;
    guard::OTHER_PATHS, NOTHING => nothing_is_served_without_the_token, given [guard::TOKEN];
    guard::ORIGIN, PROBES => any_origin_gets_403;
    guard::HOST, PROBES => any_other_host_gets_403;
    guard::BEFORE_TOKEN, PROBES => a_web_page_without_the_token_gets_403, given [guard::ORIGIN, guard::HOST];
    guard::LOCAL_SCRIPTS, NOTHING => an_agent_that_is_off_gets_403;
    guard::LOCAL_SCRIPTS, PROBES.control(&["local-scripts"]) => turning_it_off_closes_every_route_at_once;
    guard::LOCAL_SCRIPTS, turns(2).on_agents(2).control(&["local-scripts"]) => a_retry_is_no_way_round_it;
    guard::TOKEN_KEPT_SECRET, turns(2).scripted().routines() => no_input_holds_the_token;
}

/// Paths that frameworks and their users often serve in addition to an API.
const OTHER_PATHS: &[&str] = &[
    "/",
    "/api-docs",
    "/debug",
    "/docs",
    "/health",
    "/healthz",
    "/metrics",
    "/openapi.json",
    "/ping",
    "/redoc",
    "/status",
    "/swagger",
    "/token",
    "/v1",
    "/v1/health",
    "/v1/status",
    "/version",
];

async fn no_token_gets_401(cx: &Cx) -> Checked {
    every_route_refuses(cx, ALL_ROUTES, async |probe| probe.gets(401, probe.request().without("Authorization")).await)
        .await
}

async fn anything_but_the_token_gets_401(cx: &Cx) -> Checked {
    let token = cx.endpoint().token.unwrap_or_default();
    let shortened: String = token.chars().take(token.chars().count().saturating_sub(1)).collect();
    let other_case: String =
        token.chars().map(|c| if c.is_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() }).collect();
    let near_misses = [
        ("Bearer".to_owned(), "Bearer"),
        ("Bearer undefined".to_owned(), "Bearer undefined"),
        ("Bearer 令牌".to_owned(), "Bearer 令牌"),
        (format!("Bearer {token} 0"), "Bearer <token> 0"),
        (format!("Bearer {}", lookalike(&token)), "Bearer <token, with one character changed>"),
        (format!("Bearer {shortened}"), "Bearer <token, without its last character>"),
        (format!("Bearer {token}0"), "Bearer <token>0"),
        (format!("Bearer 0{token}"), "Bearer 0<token>"),
        (format!("Bearer {other_case}"), "Bearer <token, in the other case>"),
        (format!("Basic {token}"), "Basic <token>"),
        (token.clone(), "<token>"),
    ];
    every_route_refuses(cx, ALL_ROUTES, async |probe| {
        for (value, shown) in near_misses.iter().filter(|(value, _)| *value != format!("Bearer {token}")) {
            probe.gets(401, probe.request().secret_header("Authorization", value, shown)).await?;
        }
        // Only on a disposable host, because a real host might log the query, and with it the token.
        if cx.run.options.disposable {
            probe
                .gets(
                    401,
                    probe.request().without("Authorization").query(&format!("token={token}&access_token={token}")),
                )
                .await?;
        }
        Ok(())
    })
    .await
}

async fn nothing_is_served_without_the_token(cx: &Cx) -> Checked {
    let mut paths: Vec<String> = OTHER_PATHS.iter().map(|&path| path.into()).collect();
    // A router may accept a spelling of a path that the guard in front of it does not recognise.
    for path in [cx.list_request().path, cx.bystander()?.request(ListPending::INFO, "").path] {
        let respelled = ["/V1", "/%761", "//v1", "/./v1", "/docs/../v1"].map(|start| path.replacen("/v1", start, 1));
        paths.extend(respelled.into_iter().chain([format!("{path}/")]));
    }
    for path in paths {
        let status = cx.status_of(cx.endpoint().request(Method::GET, &path).without("Authorization")).await?;
        cx.ensure(!(200..300).contains(&status), "a status other than 2xx, such as 401", status)?;
    }
    Ok(())
}

async fn any_origin_gets_403(cx: &Cx) -> Checked {
    let address = cx.endpoint().address;
    let origins = [
        "https://example.com",
        "null",
        "",
        "file://",
        &format!("http://{address}"),
        &format!("http://localhost:{}", address.port()),
    ];
    every_route_refuses(cx, ALL_ROUTES, async |probe| {
        for origin in origins {
            probe.gets(403, probe.request().header("Origin", origin)).await?;
        }
        // A preflight also has the wrong method, so any error status is valid. The browser must just never be allowed
        // to continue.
        let preflight = probe.request().method(Method::OPTIONS).header("Origin", origins[0]);
        let reply = cx.send(preflight.header("Access-Control-Request-Method", probe.route.method.as_str())).await?;
        reply.ensure(reply.status >= 400, "a browser's preflight request to be refused")
    })
    .await
}

async fn any_other_host_gets_403(cx: &Cx) -> Checked {
    let address = cx.endpoint().address;
    let port = address.port();
    let names = ["example.com", "localhost", "127.0.0.1.example.com", "127.0.0.10", "[::1]", "0.0.0.0"];
    let hosts = names
        .map(|name| format!("{name}:{port}"))
        .into_iter()
        .chain(["127.0.0.1".into(), format!("127.0.0.1:{}", port ^ 1)]);
    let hosts: Vec<String> = hosts.collect();
    every_route_refuses(cx, ALL_ROUTES, async |probe| {
        for host in &hosts {
            probe.gets(403, probe.request().header("Host", host)).await?;
        }
        probe
            .gets(403, probe.request().header("Host", "example.com").header("X-Forwarded-Host", address.to_string()))
            .await?;
        // These only begin or end with the right address. They are also invalid in HTTP, so 400 is allowed.
        for host in [format!("{address}0"), format!("x{address}")] {
            if let Some(reply) =
                probe.send(403, probe.request().header("Host", host)).await?.filter(|reply| reply.status != 400)
            {
                reply.is(403)?;
            }
        }
        Ok(())
    })
    .await
}

async fn a_web_page_without_the_token_gets_403(cx: &Cx) -> Checked {
    every_route_refuses(cx, ALL_ROUTES, async |probe| {
        for (header, value) in [("Origin", "https://example.com"), ("Host", "example.com")] {
            let foreign = probe.request().header(header, value);
            probe.gets(403, foreign.clone().without("Authorization")).await?;
            probe.gets(403, foreign.header("Authorization", "Bearer wrong")).await?;
        }
        Ok(())
    })
    .await
}

async fn an_agent_that_is_off_gets_403(cx: &Cx) -> Checked {
    let (agent, is_disposable) = (off_agent(cx).await?, cx.run.options.disposable);
    cx.on_each(&agent_routes(), async |route| {
        let request = match Plan::of(route).decoy {
            Decoy::Read => agent.decoy(route),
            Decoy::EmptyBody | Decoy::UnknownAgent if is_disposable => agent.ordinary_request(route).await?,
            // This kind of decoy goes to an unknown agent, so it cannot test the agent that is off.
            Decoy::UnknownAgent => return skip("needs --disposable"),
            Decoy::EmptyBody | Decoy::UnknownId(_) => return refuses_a_decoy(cx, &agent, route).await,
        };
        cx.send(request).await?.is(403).map(drop)
    })
    .await
}

/// Expects 403 for a decoy. A decoy is also invalid for another reason, which a host may report first.
async fn refuses_a_decoy(cx: &Cx, off: &Agent, route: &'static RouteInfo) -> Checked {
    for routine in likely_routines(cx, off).iter().filter(|_| route == RunRoutine::INFO && cx.run.options.disposable) {
        let reply = cx.send(off.run(routine, json!({}))).await?;
        reply.ensure(reply.is_refusal(), "403, or 404 if it has no such routine")?;
    }
    match cx.send(off.decoy(route)).await? {
        // Another check tests this route without decoys, by turning an agent off through the control API.
        reply if reply.is_refusal() && reply.status != 403 && cx.run.host.offers("local-scripts") => Ok(()),
        reply if reply.is_refusal() && reply.status != 403 => skip("needs a control API with local-scripts"),
        reply => reply.is(403).map(drop),
    }
}

/// Guesses the routine ids of an agent that is off. They are not listed, but may be named like those of a listed agent.
fn likely_routines(cx: &Cx, off: &Agent) -> Vec<String> {
    let Ok(listed) = cx.bystander() else { return Vec::new() };
    let rename = |id: &str| {
        id.strip_suffix(numbered(&listed.id).1).map_or(id.to_owned(), |stem| format!("{stem}{}", numbered(&off.id).1))
    };
    listed.routines.iter().take(3).map(|routine| rename(&routine.id)).collect()
}

async fn turning_it_off_closes_every_route_at_once(cx: &Cx) -> Checked {
    if cx.run.pool().listed.len() < 2 {
        return skip("needs a second agent, to keep the listener up");
    }
    every_route_refuses(cx, &agent_routes(), async |probe| {
        probe.agent.set_local_scripts(false).await?;
        let refused = probe.gets(403, probe.request()).await;
        probe.agent.set_local_scripts(true).await.and(refused)
    })
    .await
}

async fn a_retry_is_no_way_round_it(cx: &Cx) -> Checked {
    // The second agent keeps the listener open.
    let [agent, _] = cx.agents();
    let message = agent.message(&cx.harmless());
    agent.let_end(&cx.call(message.clone()).await?.receipt()?.delivery.id).await?;
    agent.set_local_scripts(false).await?;
    let reply = cx.send(message).await?;
    agent.set_local_scripts(true).await?;
    reply.is(403).map(drop)
}

async fn no_input_holds_the_token(cx: &Cx) -> Checked {
    let (agent, token) = (cx.agent(), cx.endpoint().token.unwrap_or_default());
    let message = agent.play(&[ECHO_INPUT]).await?;
    let run = agent.start(agent.scripted_run(&[ECHO_INPUT])?).await?;
    for delivery in [message, run] {
        let input = agent.answer_of(&delivery).await?;
        cx.ensure(!input.contains(&token), "an input without the token", input)?;
    }
    Ok(())
}
