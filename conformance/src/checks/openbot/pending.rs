use std::collections::HashSet;

use agentwire_spec::openbot::Pending;

use super::prelude::*;

checks! {
    pending::REPLY, ROUTE => the_route_exists;
    pending::REPLY, NOTHING => the_list_can_be_read;
    pending::REPLY, turns(2).scripted() => each_kind_of_entry_has_its_fields;
    pending::QUESTION, turns(3).scripted() => a_question_is_shown_as_it_was_asked, given [delivery::LIFE_CYCLE];
    pending::APPROVAL, turns(1).scripted() => an_approval_is_shown_whole, given [delivery::LIFE_CYCLE, message::TEXT];
    pending::TAKEOVER, WHOLE_AGENT.scripted() => a_takeover_shows_nothing_of_the_browser, given LISTED;
    pending::SECRET, WHOLE_AGENT.scripted() => a_secret_question_is_not_shown, given LISTED;
    pending::SECRET, WHOLE_AGENT.scripted() => a_secret_in_an_id_hides_the_question, given LISTED;
    pending::SECRET, WHOLE_AGENT.scripted() => a_secret_in_a_label_hides_the_question, given LISTED;
    pending::REDACTED, turns(2).scripted() => each_token_is_gone_from_a_command, given [message::TEXT];
    pending::REDACTED, WHOLE_AGENT.scripted() => a_token_is_gone_from_a_question, given [pending::QUESTION];
    pending::KEY_SHAPES, turns(1).scripted() => keys_and_passwords_are_gone_from_a_command, given [pending::REDACTED];
    pending::OWN_ONLY, turns(2).on_agents(2).scripted() => the_list_shows_no_one_else_and_no_history;
    pending::OWN_ONLY, WHOLE_AGENT.on_agents(2).scripted() => a_takeover_is_on_one_list_only;
    pending::OWN_ONLY, WHOLE_AGENT.scripted().own_control(&["stop-turn"]) => what_a_stopped_turn_left_to_the_app_is_gone,
        given [delivery::LIFE_CYCLE];
    pending::FRESH_IDS, turns(2).scripted() => the_same_request_again_has_a_new_id, given [approval::ONCE];
}

/// The prerequisites for assuming that the first entry of the list is the request that a turn has just made.
const LISTED: [Requirement; 2] = [delivery::LIFE_CYCLE, pending::OWN_ONLY];

/// Forty characters that look like a credential.
fn credential() -> String {
    format!("Zq7Xk2Lp{}", random_id().replace('-', ""))
}

// The three kinds of question that only the app may see. Each secret is in the middle of its text, and of its list.

pub fn secret_question() -> Ask {
    Ask { secret: true, ..question() }
}

pub fn question_with_a_secret_id() -> Ask {
    Ask { id: format!("use Bearer {} now", credential()), ..question() }
}

pub fn question_with_a_secret_label() -> Ask {
    let labels = ["None".into(), format!("Send Bearer {} along", credential()), "Later".into()];
    Ask { options: Some(labels.into()), ..question() }
}

/// Starts a turn that needs a person in the browser. Returns the delivery id and the request id.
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

pub async fn is_shown_as_asked(cx: &Cx, agent: &Agent, ask: Ask) -> Checked<Asked> {
    let asked = agent.ask(ask.clone()).await?;
    cx.ensure_eq("`requiresOpenBot`", asked.prompt.requires_open_bot, false)?;
    cx.ensure_eq("the number of questions", asked.prompt.questions.len(), 1)?;
    let shown = &asked.prompt.questions[0];
    cx.ensure_eq("the question", &shown.question, &ask.question)?;
    let labels = shown.options.as_ref().map(|options| options.iter().map(|option| option.label.clone()).collect());
    cx.ensure_eq("the labels", labels, ask.options).map(|()| asked)
}

async fn a_question_is_shown_as_it_was_asked(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let ask = |id: &str, text: &str, labels: Option<&[&str]>| Ask {
        id: format!("{id}{}", marker()),
        question: text.into(),
        options: labels.map(|labels| labels.iter().map(|&label| label.into()).collect()),
        secret: false,
    };
    let long = format!("Is the token bucket no secret?\n{}?", "And what else ".repeat(100));
    for ask in [
        ask("", "哪个版本？ Which \"build\"?", Some(&["Debug", "发布 🙂", "Both"])),
        ask("Build_Type.", "Which?", None),
        // These words are about secrets, but are not secrets.
        ask("password-policy-", &long, Some(&["Rotate the token", "secret", "No", "no", "<b>R&D</b>"])),
    ] {
        agent.reply(&is_shown_as_asked(cx, &agent, ask).await?, &["Debug"]).await?;
    }
    Ok(())
}

async fn an_approval_is_shown_whole(cx: &Cx) -> Checked {
    let (agent, word) = (cx.agent(), marker());
    let command = format!("echo {word} \"构建\" {}&&\nrm -r build", "and more ".repeat(2000));
    let held = agent.held(agent.play(&[approve(&command)]).await?, &word).await?;
    let turn = agent.release(&held).await?.turn_id;
    cx.ensure_eq("`agentId`", &held.approval.agent_id, &agent.id)?;
    cx.ensure(turn.as_ref().is_none_or(|turn| *turn == held.approval.turn_id), "the `turnId` of its delivery", turn)?;
    cx.ensure(asks_for(&held.approval, &command), "the whole command", held.approval.proposal.command)
}

async fn a_takeover_shows_nothing_of_the_browser(cx: &Cx) -> Checked {
    let (agent, why) = (cx.agent(), marker());
    take_over(&agent, &why).await?;
    let reply = cx.send(agent.request(ListPending::INFO, "")).await?.succeeds()?;
    let fields =
        reply.json.as_ref().and_then(|list| list["browserTakeovers"][0].as_object()).map_or(0, |entry| entry.len());
    reply.ensure(fields == 2, "a takeover with only `requestId` and `requiresOpenBot`")?;
    shows_none_of(cx, &agent, "the reason for the takeover", &[&why]).await
}

async fn is_hidden(cx: &Cx, question: Ask) -> Checked {
    let (agent, text) = (cx.agent(), marker());
    let prompt = agent.ask_in_secret(Ask { question: text.clone(), ..question }).await?.prompt;
    cx.ensure(
        prompt.requires_open_bot && prompt.questions.is_empty(),
        "`requiresOpenBot: true` and no questions",
        prompt,
    )?;
    shows_none_of(cx, &agent, "the secret question", &[&text]).await
}

async fn a_secret_question_is_not_shown(cx: &Cx) -> Checked {
    is_hidden(cx, secret_question()).await
}

async fn a_secret_in_an_id_hides_the_question(cx: &Cx) -> Checked {
    is_hidden(cx, question_with_a_secret_id()).await
}

async fn a_secret_in_a_label_hides_the_question(cx: &Cx) -> Checked {
    is_hidden(cx, question_with_a_secret_label()).await
}

async fn is_redacted_from_a_command(cx: &Cx, arguments: &str, secrets: &[String]) -> Checked {
    let (agent, word, rest) = (cx.agent(), marker(), marker());
    let held = agent.held(agent.play(&[approve(format!("{word} {arguments} && rm {rest}"))]).await?, &word).await?;
    // The beginning and the end of each secret must be gone too.
    let pieces: Vec<&str> =
        secrets.iter().flat_map(|it| [&it[..it.len().min(16)], &it[it.len().max(16) - 16..]]).collect();
    let verdict = shows_none_of(cx, &agent, "the secrets of the command", &pieces).await;
    agent.release(&held).await?;
    let (is_whole, command) = (asks_for(&held.approval, &rest), held.approval.proposal.command);
    verdict.and(cx.under(pending::APPROVAL).ensure(is_whole, "the rest of the command, after its secrets", command))
}

async fn each_token_is_gone_from_a_command(cx: &Cx) -> Checked {
    let tokens = [credential(), credential()];
    let arguments =
        format!("-H \"Authorization: Bearer {}\" \\\n  -H 'Proxy-Authorization: Bearer {}'", tokens[0], tokens[1]);
    is_redacted_from_a_command(cx, &arguments, &tokens).await?;
    // A token near the end of a long command, with every kind of punctuation that a token may contain.
    let token = format!("{}-_.{}+/{}", &credential()[..12], credential(), &random_id()[..8]);
    let arguments = format!("{}\n-H 'Authorization: Bearer {token}'", "and more ".repeat(1000));
    is_redacted_from_a_command(cx, &arguments, &[token]).await
}

async fn a_token_is_gone_from_a_question(cx: &Cx) -> Checked {
    let (agent, token) = (cx.agent(), credential());
    // A host may redact the text, or show the question only in the app.
    agent.ask_in_secret(Ask { question: format!("May I send Bearer {token} to the server?"), ..question() }).await?;
    shows_none_of(cx, &agent, "the token", &[&token]).await
}

async fn keys_and_passwords_are_gone_from_a_command(cx: &Cx) -> Checked {
    let secrets = [credential(), credential()[..36].to_owned(), marker()];
    let arguments = format!("--key sk-{} --github ghp_{} password={}", secrets[0], secrets[1], secrets[2]);
    is_redacted_from_a_command(cx, &arguments, &secrets).await
}

async fn the_list_shows_no_one_else_and_no_history(cx: &Cx) -> Checked {
    let ([agent, other], [told, said, command]) = (cx.agents(), [(); 3].map(|()| marker()));
    let ask = question();
    let text = format!("{told}\n{}", cx.script(&[say(&said), Step::Ask(ask.clone()), approve(&command)])?);
    let leaks_nothing = async || {
        shows_none_of(cx, &agent, "the conversation", &[&told, &said]).await?;
        shows_none_of(cx, &other, "another agent's request", &[&ask.id, &command]).await
    };
    let asked = agent.asked(agent.tell(&text).await?, &ask.id).await?;
    leaks_nothing().await?;
    cx.call(agent.answer(&asked.prompt.request_id, &ask.id, &["Debug"])).await?;
    let held = agent.held(asked.delivery, &command).await?;
    leaks_nothing().await?;
    agent.release(&held).await.map(drop)
}

async fn a_takeover_is_on_one_list_only(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    take_over(&agent, "Sign in.").await?;
    cx.ensure_eq("the list of an agent that has done nothing", other.pending().await?, Pending::default())
}

async fn what_a_stopped_turn_left_to_the_app_is_gone(cx: &Cx) -> Checked {
    let agent = cx.agent();
    cx.for_each([Step::Takeover("Sign in.".into()), Step::Ask(secret_question())], async |step| {
        let delivery = agent.play(&[step]).await?;
        agent.needs_person(&delivery, pending::TAKEOVER, |list| (!list.is_empty()).then_some(())).await?;
        cx.act(Action::StopTurn { agent: agent.id.clone() }).await?;
        agent.ended_under(delivery::INTERRUPTED, &delivery).await?;
        cx.ensure_eq("the list of an agent with no turn", agent.pending().await?, Pending::default())
    })
    .await
}

async fn the_same_request_again_has_a_new_id(cx: &Cx) -> Checked {
    let (agent, ask, word) = (cx.agent(), question(), marker());
    let mut earlier = HashSet::new();
    // A question and an approval may have the same id, since they are answered on different routes.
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
