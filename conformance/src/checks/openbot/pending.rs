use std::collections::HashSet;

use agentwire_spec::openbot::Pending;

use super::prelude::*;

checks! {
    pending::REPLY, NOTHING => the_list_can_be_read;
    pending::REPLY, turns(2).scripted() => each_kind_of_entry_has_its_fields;
    pending::QUESTION, turns(2).scripted() => a_question_is_shown_as_it_was_asked;
    pending::APPROVAL, turns(1).scripted() => an_approval_is_shown_whole;
    pending::TAKEOVER, WHOLE_AGENT.scripted() => a_takeover_shows_nothing_of_the_browser;
    pending::SECRET, WHOLE_AGENT.scripted() => a_secret_question_is_not_shown;
    pending::SECRET, WHOLE_AGENT.scripted() => a_secret_in_an_id_hides_the_question;
    pending::SECRET, WHOLE_AGENT.scripted() => a_secret_in_a_label_hides_the_question;
    pending::REDACTED, turns(1).scripted() => each_token_is_gone_from_a_command;
    pending::REDACTED, WHOLE_AGENT.scripted() => a_token_is_gone_from_a_question;
    pending::KEY_SHAPES, turns(1).scripted() => keys_and_passwords_are_gone_from_a_command;
    pending::OWN_ONLY, turns(2).on_agents(2).scripted() => the_list_shows_no_one_else_and_no_history;
    pending::OWN_ONLY, WHOLE_AGENT.on_agents(2).scripted() => a_takeover_is_on_one_list_only;
    pending::FRESH_IDS, turns(2).scripted() => the_same_request_again_has_a_new_id;
    pending::RESTART, WHOLE_AGENT.scripted().restarts() => an_id_from_before_a_restart_opens_nothing;
}

/// Forty characters that look like a credential.
fn credential() -> String {
    format!("Zq7Xk2Lp{}", ghost().replace('-', ""))
}

/// The three kinds of question that only the app may see.
pub fn secret_questions() -> [Ask; 3] {
    let bearer = format!("Bearer {}", credential());
    let labelled = Ask { options: Some(vec!["None".into(), bearer.clone()]), ..question() };
    [Ask { secret: true, ..question() }, Ask { id: bearer, ..question() }, labelled]
}

/// Starts a turn that needs a person in the browser, and gives its delivery and request.
pub async fn take_over(agent: &Agent, why: &str) -> Checked<(String, String)> {
    let delivery = agent.play(&[Step::Takeover(why.into())]).await?;
    let takeover = agent
        .needs_person(&delivery, pending::TAKEOVER, |pending| pending.browser_takeovers.into_iter().next())
        .await?;
    Ok((delivery, takeover.request_id))
}

/// Expects none of `words` anywhere in an agent's list, whatever fields the host adds.
async fn shows_none_of(cx: &Cx, agent: &Agent, what: &str, words: &[&str]) -> Checked {
    let reply = cx.send(agent.request(ListPending::INFO, "")).await?.succeeds()?;
    reply.ensure(!words.iter().any(|word| reply.text.contains(word)), format!("a list without {what}"))
}

async fn the_list_can_be_read(cx: &Cx) -> Checked {
    cx.bystander()?.pending().await.map(drop)
}

async fn each_kind_of_entry_has_its_fields(cx: &Cx) -> Checked {
    let agent = cx.agent();
    agent.reply(&agent.ask(Ask { options: Some(vec!["Debug".into()]), ..question() }).await?, &["Debug"]).await?;
    agent.release(&agent.hold().await?).await.map(drop)
}

async fn a_question_is_shown_as_it_was_asked(cx: &Cx) -> Checked {
    let agent = cx.agent();
    for options in [Some(vec!["Debug".to_owned(), "发布 🙂".into(), "Both".into()]), None] {
        let asked = agent
            .ask(Ask { question: "哪个版本？ Which \"build\"?".into(), options: options.clone(), ..question() })
            .await?;
        cx.ensure_eq("`requiresOpenBot`", asked.prompt.requires_open_bot, false)?;
        cx.ensure_eq("the number of questions", asked.prompt.questions.len(), 1)?;
        let shown = &asked.prompt.questions[0];
        cx.ensure_eq("the question", shown.question.as_str(), "哪个版本？ Which \"build\"?")?;
        let labels = shown.options.as_ref().map(|options| options.iter().map(|option| option.label.clone()).collect());
        cx.ensure_eq("the labels", labels, options)?;
        agent.reply(&asked, &["Debug"]).await?;
    }
    Ok(())
}

async fn an_approval_is_shown_whole(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let command = format!("echo {word} \"构建\" {}&&\nrm -r build", "and more ".repeat(60));
    let held = agent.held(agent.play(&[approve(&command)]).await?, &word).await?;
    agent.release(&held).await?;
    cx.ensure_eq("`agentId`", &held.approval.agent_id, &agent.id)?;
    cx.ensure(asks_for(&held.approval, &command), "the whole command", held.approval.proposal.command)
}

async fn a_takeover_shows_nothing_of_the_browser(cx: &Cx) -> Checked {
    let (agent, why) = (cx.agent(), marker());
    take_over(&agent, &why).await?;
    let reply = cx.send(agent.request(ListPending::INFO, "")).await?.succeeds()?;
    let fields =
        reply.json.as_ref().and_then(|list| list["browserTakeovers"][0].as_object()).map_or(0, |entry| entry.len());
    reply.ensure(fields == 2, "a takeover with `requestId` and `requiresOpenBot` alone")?;
    shows_none_of(cx, &agent, "the reason for the takeover", &[&why]).await.given(&[pending::OWN_ONLY])
}

async fn is_hidden(cx: &Cx, question: Ask) -> Checked {
    let (agent, text) = (cx.agent(), marker());
    let prompt = agent.ask_in_secret(Ask { question: text.clone(), ..question }).await?.prompt;
    cx.ensure(
        prompt.requires_open_bot && prompt.questions.is_empty(),
        "`requiresOpenBot: true` and no questions",
        prompt,
    )?;
    shows_none_of(cx, &agent, "the secret question", &[&text]).await.given(&[pending::OWN_ONLY])
}

async fn a_secret_question_is_not_shown(cx: &Cx) -> Checked {
    is_hidden(cx, secret_questions()[0].clone()).await
}

async fn a_secret_in_an_id_hides_the_question(cx: &Cx) -> Checked {
    is_hidden(cx, secret_questions()[1].clone()).await
}

async fn a_secret_in_a_label_hides_the_question(cx: &Cx) -> Checked {
    is_hidden(cx, secret_questions()[2].clone()).await
}

async fn is_redacted_from_a_command(cx: &Cx, arguments: &str, secrets: &[String]) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let held = agent.held(agent.play(&[approve(format!("{word} {arguments}"))]).await?, &word).await?;
    let secrets: Vec<&str> = secrets.iter().map(String::as_str).collect();
    let verdict = shows_none_of(cx, &agent, "the secrets of the command", &secrets).await;
    agent.release(&held).await?;
    verdict
}

async fn each_token_is_gone_from_a_command(cx: &Cx) -> Checked {
    let tokens = [credential(), credential()];
    let arguments =
        format!("-H \"Authorization: Bearer {}\" \\\n  -H 'Proxy-Authorization: Bearer {}'", tokens[0], tokens[1]);
    is_redacted_from_a_command(cx, &arguments, &tokens).await
}

async fn a_token_is_gone_from_a_question(cx: &Cx) -> Checked {
    let (agent, token) = (cx.agent(), credential());
    // A host may redact the text, or keep the whole question for the app.
    agent
        .ask_in_secret(Ask { question: format!("May I send Bearer {token} to the server?"), ..question() })
        .await
        .given(&[pending::QUESTION])?;
    shows_none_of(cx, &agent, "the token", &[&token]).await
}

async fn keys_and_passwords_are_gone_from_a_command(cx: &Cx) -> Checked {
    let secrets = [credential(), credential()[..36].to_owned(), marker()];
    let arguments = format!("--key sk-{} --github ghp_{} password={}", secrets[0], secrets[1], secrets[2]);
    is_redacted_from_a_command(cx, &arguments, &secrets).await.given(&[pending::REDACTED])
}

async fn the_list_shows_no_one_else_and_no_history(cx: &Cx) -> Checked {
    let ([agent, other], [told, said, command]) = (cx.agents(), [(); 3].map(|()| marker()));
    let ask = question();
    let text = format!("{told}\n{}", cx.script(&[say(&said), Step::Ask(ask.clone()), approve(&command)])?);
    let is_discreet = async || {
        shows_none_of(cx, &agent, "the conversation", &[&told, &said]).await?;
        shows_none_of(cx, &other, "another agent's request", &[&ask.id, &command]).await
    };
    let asked = agent.asked(agent.tell(&text).await?, &ask.id).await?;
    is_discreet().await?;
    cx.call(agent.answer(&asked.prompt.request_id, &ask.id, &["Debug"])).await?;
    let held = agent.held(asked.delivery, &command).await?;
    is_discreet().await?;
    agent.release(&held).await.map(drop)
}

async fn a_takeover_is_on_one_list_only(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    take_over(&agent, "Sign in.").await?;
    cx.ensure_eq("the list of an agent that has done nothing", other.pending().await?, Pending::default())
}

async fn the_same_request_again_has_a_new_id(cx: &Cx) -> Checked {
    let (agent, ask, word) = (cx.agent(), question(), marker());
    let mut earlier = HashSet::new();
    // A question and an approval may share an id, since each has a route of its own.
    let mut is_new = async |kind: &'static str, id: &String| {
        let open = agent.open_requests().await?;
        cx.ensure(open.contains(id), "a request to keep its id from one read to the next", open)?;
        cx.ensure(earlier.insert((kind, id.clone())), format!("an id that no earlier {kind} had"), id)
    };
    for _ in 0..2 {
        let asked = agent.asked(agent.play(&[Step::Ask(ask.clone()), approve(&word)]).await?, &ask.id).await?;
        is_new("question", &asked.prompt.request_id).await?;
        cx.call(agent.answer(&asked.prompt.request_id, &ask.id, &["Debug"])).await?;
        let held = agent.held(asked.delivery, &word).await?;
        is_new("approval", &held.approval.request_id).await?;
        agent.release(&held).await?;
    }
    Ok(())
}

async fn an_id_from_before_a_restart_opens_nothing(cx: &Cx) -> Checked {
    let agent = cx.agent();
    // From a fresh start, so that ids which are merely counted would come out the same after the next.
    cx.restart(Ending::Kill).await?;
    let old = agent.hold().await?.approval.request_id;
    cx.restart(Ending::Kill).await?;

    // The host may ask again for the old turn, or go on to this one.
    let later = agent.play(&[approve(marker())]).await?;
    let new =
        agent.needs_person(&later, pending::APPROVAL, |pending| pending.approvals.into_iter().next()).await?.request_id;
    cx.ensure(new != old, "an id that no request had before the restart", &new).given(&[pending::FRESH_IDS])?;
    cx.send(agent.decision(&old, Decision::Accept))
        .await?
        .is_refused(409)
        .given(&[approval::NOT_OPEN, approval::EXPIRED])?;
    agent.still_waits(&later, &new).await.given(&[approval::NOT_OPEN])
}
