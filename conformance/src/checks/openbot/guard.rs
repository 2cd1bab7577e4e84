use super::agents::{AGENT_ROUTES, numbered, off_agent};
use super::prelude::*;

checks! {
    guard::TOKEN, NOTHING => anything_but_the_token_gets_401;
    guard::ORIGIN, NOTHING => any_origin_gets_403;
    guard::HOST, NOTHING => any_other_host_gets_403;
    guard::BEFORE_TOKEN, NOTHING => a_web_page_without_the_token_gets_403;
    guard::LOCAL_SCRIPTS, NOTHING => an_agent_that_is_off_gets_403;
    guard::LOCAL_SCRIPTS, NOTHING.control(&["local-scripts"]) => turning_it_off_closes_every_route_at_once;
    guard::TOKEN_KEPT_SECRET, turns(2).scripted().routines() => no_input_holds_the_token;
}

async fn anything_but_the_token_gets_401(cx: &Cx) -> Checked {
    let token = cx.endpoint().token.unwrap_or_default();
    let shortened: String = token.chars().take(token.chars().count().saturating_sub(1)).collect();
    let other_case: String =
        token.chars().map(|c| if c.is_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() }).collect();
    let near_misses = [
        ("Bearer".to_owned(), "Bearer"),
        ("Bearer undefined".to_owned(), "Bearer undefined"),
        (format!("Bearer {}", lookalike(&token)), "Bearer <token, with one character changed>"),
        (format!("Bearer {shortened}"), "Bearer <token, less its last character>"),
        (format!("Bearer {token}0"), "Bearer <token>0"),
        (format!("Bearer 0{token}"), "Bearer 0<token>"),
        (format!("Bearer {other_case}"), "Bearer <token, in the other case>"),
        (format!("Basic {token}"), "Basic <token>"),
        (token.clone(), "<token>"),
    ];
    every_route_refuses(cx, ALL_ROUTES, async |probe| {
        probe.gets(401, probe.request().without("Authorization")).await?;
        for (value, shown) in near_misses.iter().filter(|(value, _)| *value != format!("Bearer {token}")) {
            probe.gets(401, probe.request().secret_header("Authorization", value, shown)).await?;
        }
        // A real host might write a query to its log.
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
        // Its method is a second fault, but a browser must never be told to go ahead.
        let preflight = probe.request().method(::http::Method::OPTIONS).header("Origin", origins[0]);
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
        // These only begin or end rightly. They are no valid authority either, so HTTP itself may refuse them.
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
    .given(&[guard::ORIGIN, guard::HOST])
}

async fn an_agent_that_is_off_gets_403(cx: &Cx) -> Checked {
    let agent = off_agent(cx).await?;
    // The decoy of a new chat names no real agent. The others but one have a second fault, which may be reported first.
    for &route in AGENT_ROUTES.iter().filter(|&&route| route != ClearContext::INFO) {
        let reply = cx.send(agent.decoy(route)).await?;
        if route == ListPending::INFO || !reply.is_refusal() {
            reply.is(403)?;
        } else if reply.status != 403 {
            cx.leave_untried("needs a control API with local-scripts");
        }
    }
    if cx.run.options.disposable {
        let change = agent.change(json!({ "providerAccountId": null }));
        for request in [agent.message(&cx.harmless()), change, agent.request(ClearContext::INFO, "")] {
            cx.send(request).await?.is(403)?;
        }
        for routine in likely_routines(cx, &agent) {
            let reply = cx.send(agent.run(&routine, json!({}))).await?;
            reply.ensure(reply.is_refusal(), "403, or 404 if it has no such routine")?;
        }
    }
    Ok(())
}

/// No list gives the routines of an agent that is off, but they may be named like those of a listed one.
fn likely_routines(cx: &Cx, off: &Agent) -> Vec<String> {
    let Ok(listed) = cx.bystander() else { return Vec::new() };
    let rename = |id: &str| {
        id.strip_suffix(numbered(&listed.id).1).map_or(id.to_owned(), |stem| format!("{stem}{}", numbered(&off.id).1))
    };
    listed.routines.iter().take(3).map(|routine| rename(&routine.id)).collect()
}

async fn turning_it_off_closes_every_route_at_once(cx: &Cx) -> Checked {
    if cx.run.pool.borrow().listed.len() < 2 {
        return skip("needs a second agent, to keep the listener up");
    }
    every_route_refuses(cx, AGENT_ROUTES, async |probe| {
        probe.agent.set_local_scripts(false).await?;
        probe.gets(403, probe.request()).await?;
        probe.agent.set_local_scripts(true).await
    })
    .await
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
