//! A user's text in; the credentials that it holds out.
//!
//! A credential is known by the name that it is given to, by its place in a URL or a header, or by
//! the form that its issuer gives it. Taking a setting for one loses nothing but its display.

use crate::record::{Credentials, Facts, HIDDEN, Plan, numeric};
use itertools::Itertools;

/// A name that ends in one of these names a credential, wherever it stands.
#[rustfmt::skip]
const SURE_NAMES: [&str; 13] = [
    "token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "authorization",
    "cookie", "apikey", "accesskey", "secretkey", "privatekey",
];
/// These last words do so only in a variable's name: `sort --key=2` has no credential.
const VARIABLE_NAMES: [&str; 10] =
    ["key", "pass", "pw", "pwd", "pat", "auth", "dsn", "jwt", "creds", "webhook"];
/// How the tokens of common services begin.
const ISSUERS: [&str; 12] =
    ["ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "sk-", "sk_", "xox", "hf_", "AKIA", "eyJ"];
/// Letters and digits mixed in a run this long were generated, not chosen.
const GENERATED_LENGTH: usize = 16;

/// Those of a plan, and of the `--build` script that goes with it.
pub fn of_plan(plan: &Plan, build: Option<&str>) -> Credentials {
    let mut found = Credentials::default();
    for condition in &plan.conditions {
        for (name, value) in &condition.env {
            // A parameter's value may be as random as a token, as a commit's hash is.
            let is_parameter = condition.parameters.iter().any(|(_, own)| own == value);
            if is_secret_variable(name, value)
                && (!is_parameter || is_credential(&name.to_uppercase(), value))
            {
                found.add(name, value);
            }
        }
        // Splitting a command undoes its escapes, so its words may spell a credential differently.
        let words = (!condition.through_shell)
            .then(|| shell_words::join(condition.argv.iter().map(|it| it.to_string())));
        let parameters =
            condition.parameters.iter().map(|(name, value)| format!("{name}={}", shell_words::quote(value)));
        words.into_iter().chain(parameters).for_each(|text| search(&text, &mut found));
        let texts = condition.env.values().chain([&condition.command, &condition.name]);
        texts.chain(condition.hooks.scripts()).for_each(|text| search(text, &mut found));
    }
    build.into_iter().for_each(|script| search(script, &mut found));
    search(&shell_words::join(&plan.running.shell), &mut found);
    found
}

/// `text`, less the credentials that can be found in it alone.
pub fn conceal(text: &str) -> String {
    let mut found = Credentials::default();
    search(text, &mut found);
    found.conceal(text)
}

/// Takes a plan's credentials out of its suite's values, and those too that a flag has replaced.
pub fn conceal_suite(facts: &mut Facts, credentials: &Credentials) {
    credentials.conceal_facts(facts);
    for (key, value) in facts {
        let mut found = Credentials::default();
        let variable = key.rsplit_once("env.").map(|(_, name)| name);
        if let Some(name) = variable.filter(|name| is_literal(value) && is_secret_variable(name, value)) {
            found.add(name, value);
        }
        // The words of a list are parted by commas here.
        search(&value.replace(", ", " "), &mut found);
        *value = found.conceal(value);
    }
}

fn is_secret_variable(name: &str, value: &str) -> bool {
    is_credential(&name.to_uppercase(), value) || !value.starts_with(['/', '.']) && looks_generated(value)
}

fn is_name_char(char: char) -> bool {
    char.is_ascii_alphanumeric() || "_-".contains(char)
}

fn search(text: &str, found: &mut Credentials) {
    let mut rest = text;
    while let Some(start) = rest.find(is_name_char) {
        let (word, after) =
            rest[start..].split_at(rest[start..].find(|it| !is_name_char(it)).unwrap_or(rest.len() - start));
        if let Some((name, value)) = credential_at(word, after).filter(|(_, value)| is_literal(value)) {
            found.add(&name.trim_start_matches('-').replace('-', "_").to_uppercase(), value);
        }
        rest = after;
    }
}

/// The name and value of the credential that `word` introduces, or is.
fn credential_at<'a>(word: &'a str, after: &'a str) -> Option<(&'a str, &'a str)> {
    let password = |login: &'a str| Some(("password", login.split_once(':')?.1));
    if let Some(url) = after.strip_prefix("://") {
        let authority = url.split(|it: char| it.is_whitespace() || "/'\"".contains(it)).next()?;
        let login = authority.rsplit_once('@')?.0;
        return password(login).or(looks_generated(login).then_some(("token", login)));
    }
    if ISSUERS.iter().any(|prefix| word.starts_with(prefix)) && looks_generated(word) {
        return Some(("token", word));
    }
    if word == "Bearer" {
        return Some(("token", value_at(after.strip_prefix(' ')?)));
    }
    if ["-u", "--user"].contains(&word) {
        // A user and a group, as in `docker run -u 1000:1000`, are numbers.
        return password(value_at(after.strip_prefix([' ', '='])?))
            .filter(|(_, it)| it.parse::<u32>().is_err());
    }
    let unquoted = after.trim_start_matches(['"', '\\']);
    let assigned = match unquoted.trim_start_matches(' ').strip_prefix('=') {
        Some(value) if after.starts_with('=') => value,
        Some(value) => value.trim_start(),
        None if word.starts_with('-') => after.strip_prefix(' ')?.trim_start(),
        None => unquoted.strip_prefix(':').filter(|it| !it.starts_with(':'))?.trim_start(),
    };
    let schemes = ["Bearer ", "Basic ", "token "];
    let value = value_at(schemes.iter().find_map(|scheme| assigned.strip_prefix(scheme)).unwrap_or(assigned));
    (is_credential(word, value) && !word.starts_with("--no-")).then_some((word, value))
}

/// The value that `text` begins with, less its quotes.
fn value_at(text: &str) -> &str {
    let text = text.strip_prefix("\\\"").unwrap_or(text);
    let value = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].split(quote).next(),
        _ => text.split(|it: char| it.is_whitespace() || "'\"&;|)".contains(it)).next(),
    };
    value.unwrap_or_default().trim_end_matches('\\')
}

/// Whether a value stands for itself, and not for a variable, a command's output or a parameter.
fn is_literal(value: &str) -> bool {
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| !name.contains('$') && !name.starts_with(|it: char| it.is_ascii_digit()));
    let is_placeholder = value.starts_with('{') && value.ends_with('}');
    !(value.is_empty()
        || is_variable
        || is_placeholder
        || value.starts_with(['`', '-'])
        || value.contains(HIDDEN))
}

fn is_credential(name: &str, value: &str) -> bool {
    let words = name.split(['_', '-']).map(str::to_ascii_lowercase).collect_vec();
    let is_sure = |word: &String| SURE_NAMES.iter().any(|sure| word.ends_with(sure));
    let is_variable = !name.starts_with('-') && !name.contains(|it: char| it.is_ascii_lowercase());
    let is_number = value.parse::<f64>().is_ok();
    let is_switch =
        ["", "true", "false", "yes", "no", "on", "off", "none"].contains(&value.to_lowercase().as_str());
    let is_limit = words.iter().any(|word| ["max", "min", "num", "per"].contains(&word.as_str()));
    let is_count = numeric(value).is_some() && (value.len() < 6 || is_limit);
    if is_switch || is_count || value.len() < 4 || name == "PWD" || value.starts_with("./") {
        return false;
    }
    let is_path = value.starts_with('/') && !looks_generated(value);
    let last = words.last().map_or("", String::as_str);
    is_sure(&words.concat())
        || is_variable
            && !is_path
            && (VARIABLE_NAMES.contains(&last) || !is_number && words.iter().any(is_sure))
}

fn looks_generated(value: &str) -> bool {
    value.split(|it: char| !it.is_ascii_alphanumeric()).any(|run| {
        let has = |kind: fn(&u8) -> bool| run.as_bytes().iter().any(kind);
        run.len() >= GENERATED_LENGTH && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
    })
}
