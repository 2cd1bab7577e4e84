use agentwire::{Host, Options, World};

use crate::support::*;

#[test]
fn an_error_gives_file_line_and_cause() {
    let cases = [
        ("[[agents]]\nid = 'a'\nlocal_script = true", 3, "unknown field `local_script`"),
        ("[[agents]]\nid = 'a'\nlocal_scripts = 'yes'", 3, "expected a boolean"),
        ("\n[[agents]]\nname = 'Ada'", 2, "missing field `id`"),
        ("[[agents]]\nid = 'a'\n[[agents]]\nid = 'a'", 4, "the agent `a` is declared twice"),
        ("[[agents]]\nid = 'a'\ncount = 2", 2, "declared twice"),
        ("[[agents]]\nid = 'a{n}'\ncount = 99999999999", 2, "at most"),
        ("[[agents]]\nid = ''", 2, "cannot be the id"),
        ("[[agents]]\nid = 'a'\nmodel = 'gpt'", 3, "Valid values: claude-opus-5-5"),
        ("[[agents]]\nid = 'a'\nprovider = 'codex'\neffort = 'max'", 4, "Valid values: low, medium, high."),
        ("[[providers]]\nid = 'p'\nmodels = []", 2, "at least one model"),
        ("[[providers]]\nid = 'p'\nmodels = [{ id = 'm', efforts = [] }]", 3, "default effort"),
        ("[[providers]]\nid = 'p'\nmodels = [{ id = 'm' }]\naccounts = [{ id = 'work' }]", 4, "16 lower-case hex"),
        ("[[replies]]\nsteps = []\nwhen = '('", 3, "unclosed group"),
        ("[[replies]]\nwhen = 'x'\nsteps = [{ shout = 'y' }]", 3, "unknown variant `shout`"),
        ("\nhourly_limit = 0", 2, "nonzero"),
        ("\n\nengine = 'open", 3, "string"),
        ("\nknowledge = [{ id = 'a', folder = 'no-such' }]", 2, "cannot use the folder no-such"),
        ("engines.acp.a.command = 'a'\nknowledge = [{ id = 'a', engine = 'a' }]", 2, "not an ACP agent"),
        ("[engines.acp.a]\ncommand = ' '", 2, "the command is empty"),
        ("[engines.chat.a]\nurl = 'ftp://localhost:8080'", 2, "not a URL like"),
        ("[engines.chat.a]\nurl = 'https://me:key@example.com'", 2, "environment variable"),
        (r#"knowledge = [{ id = 'a', folder = "C:\Users\me" }]"#, 1, "in single quotes"),
        (r#"knowledge = [{ id = 'a', folder = "C:\docs" }]"#, 1, "in single quotes"),
        (r#"knowledge = [{ id = 'a', folder = "C:\temp\new" }]"#, 1, "in single quotes"),
        ("[engines.acp.a]\ncommand = []", 2, "the command is empty"),
        ("[engines.acp.a]\ncommand = 'a'\ntimeout = -1", 3, "a number of seconds"),
        ("[engines.chat.a]\nurl = 'a'\nkey_variable = 'sk-pasted'", 3, "not the key"),
        ("\nengines.acp.scripted.command = 'a'", 2, "declared twice"),
    ];
    for (config, line, cause) in cases {
        let error = World::parse("my.toml", config).unwrap_err().to_string();
        assert!(error.starts_with(&format!("my.toml:{line}: ")) && error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_config_saved_on_windows_is_the_same_config() {
    let folder = tempfile::tempdir().unwrap();
    let config = "[[agents]]\nid = 'agent-1'\nlocal_scripts = true\n\
                  [[replies]]\nwhen = '你好'\nsteps = [{ say = '''\none\ntwo''' }]\n\
                  [[replies]]\nwhen = 'run'\nsteps = [{ echo = 'input' }]";
    let path = folder.path().join("世界.toml");
    let saved = format!("\u{feff}{}", config.replace('\n', "\r\n"));
    for bytes in [saved.encode_utf16().flat_map(u16::to_le_bytes).collect(), saved.into_bytes()] {
        std::fs::write(&path, bytes).unwrap();
        let (_host, client) = start(Options::with_world(folder.path(), World::load(&path).unwrap())).await;
        assert_eq!(client.turn("你好").await.answer.unwrap(), "one\ntwo");
    }
}

#[test]
fn values_may_be_written_as_people_write_them() {
    let world = |config: &str| format!("{:?}", World::parse("my.toml", config).unwrap());
    let (acp, chat) = (|keys| format!("engines.acp.a = {{ {keys} }}"), |url| format!("engines.chat.a.url = '{url}'"));
    for (typed, clean) in [
        ("agents = [{ id = 'a', effort = 'High' }]".into(), "agents = [{ id = 'a', effort = 'high' }]".into()),
        ("winclaw_admits = 'Token'".into(), "winclaw_admits = 'token'".into()),
        (acp("command = ['my agent', 'acp'], timeout = 300"), acp(r#"command = '"my agent" acp', timeout = '5m'"#)),
        (
            acp("command = 'a', env.N = 1, tasks.allow = ['Read']"),
            acp("command = 'a', env.N = '1', tasks.allow = ['read']"),
        ),
        (chat("localhost:8080/v1"), chat("http://localhost:8080/v1")),
        (chat("192.168.1.5:11434/v1/"), chat("http://192.168.1.5:11434/v1")),
        (chat("api.example.com/v1"), chat("https://api.example.com/v1")),
    ] {
        assert_eq!(world(&typed), world(&clean));
    }
}

#[tokio::test]
async fn local_scripts_is_off_unless_it_is_turned_on() {
    let folder = tempfile::tempdir().unwrap();
    let world = World::parse("my.toml", "hourly_limit = 5\n[[agents]]\nid = 'ada'").unwrap();
    let ready = Host::start(Options::with_world(folder.path(), world)).await.unwrap().ready();
    assert!(!ready.automation_dir.unwrap().join("url").exists());
    let target = ready.target.unwrap();
    assert_eq!((target.off_agent.as_deref(), target.hourly_limit), (Some("ada"), Some(5)));
}
