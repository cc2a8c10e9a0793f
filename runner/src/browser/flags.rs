//! The browser's command line. A flag can start any program, so few of the guest's are passed on.

use super::Error;

/// These keep it from every connection and program that no page has asked for. WebRTC is shown the
/// loopback so that the self-test can try it on a machine that has no other network.
const FIXED: &str = "--remote-debugging-pipe --no-first-run --no-default-browser-check --no-pings \
    --no-service-autorun --disable-background-networking --disable-breakpad --disable-crash-reporter \
    --disable-component-update --component-updater=url-source=https://updates.invalid --disable-default-apps \
    --disable-extensions --disable-component-extensions-with-background-pages --disable-sync \
    --disable-dev-shm-usage --disable-field-trial-config --disable-gpu --disable-quic \
    --disable-search-engine-choice-screen --disable-updater-scheduler --metrics-recording-only \
    --hide-crash-restore-bubble --mute-audio --password-store=basic --use-mock-keychain \
    --allow-loopback-in-peer-connection \
    --disk-cache-size=268435456 --proxy-bypass-list=<-loopback> \
    --enable-features=CDPScreenshotNewSurface,SkipListAccountsWithoutGaiaCookies \
    --disable-features=AimEnabled,AutofillServerCommunication,AvoidCorsURLLoaderRestartOnRedirect,\
    DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,MediaRouter,\
    NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,Translate,\
    WebUIOmniboxAimPopup,WebUIOmniboxPopup,WebUIReloadButton";

/// The proxy is sent names, so the browser has no need to look any up.
const NO_LOOKUPS: &str = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";

/// These change only how pages look and when they run, whatever value they are given.
const HARMLESS: &str = "about:blank --allow-pre-commit-input --blink-settings=primaryHoverType=2,\
    availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4 --disable-back-forward-cache \
    --disable-background-timer-throttling --disable-backgrounding-occluded-windows \
    --disable-blink-features=AutomationControlled --disable-hang-monitor --disable-infobars \
    --disable-ipc-flooding-protection --disable-popup-blocking --disable-prompt-on-repost \
    --disable-renderer-backgrounding --enable-automation --enable-unsafe-swiftshader \
    --export-tagged-pdf --force-color-profile --force-device-scale-factor \
    --generate-pdf-document-outline --hide-scrollbars --lang --no-startup-window --screen-info \
    --start-maximized --user-agent --window-position --window-size";

const OWN_PROXY: &str = "but the runner makes its connections; give a proxy with --proxy";
const NO_EXTENSIONS: &str = "but an extension could reach past its grants";

/// Without one of these the server would do something other than what its user asked for.
const REFUSED: [(&str, &str); 6] = [
    ("--proxy-server", OWN_PROXY),
    ("--proxy-pac-url", OWN_PROXY),
    ("--host-resolver-rules", "but the runner looks names up"),
    ("--ignore-certificate-errors", "but they are checked; give a certificate with --ca-file"),
    ("--load-extension", NO_EXTENSIONS),
    ("--enable-unsafe-extension-debugging", NO_EXTENSIONS),
];

const MAX_FLAG: usize = 1024;
const MAX_FLAGS: usize = 256;

/// What is made of the guest's own flags.
pub(super) struct Request {
    passed: Vec<String>,
    /// By their names alone.
    pub dropped: Vec<String>,
    pub wants_window: bool,
    /// A library puts a profile that it means to throw away in the temporary folder.
    pub keeps_profile: bool,
}

impl Request {
    pub(super) fn parse(flags: &[String]) -> Result<Self, Error> {
        let mut request =
            Self { passed: vec![], dropped: vec![], wants_window: true, keeps_profile: false };
        for flag in flags.iter().filter(|flag| flag.len() <= MAX_FLAG).take(MAX_FLAGS) {
            let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
            let is_harmless =
                |known: &str| known == flag || (known == name && name.starts_with("--"));
            if let Some((_, reason)) = REFUSED.iter().find(|(known, _)| *known == name) {
                return Err(Error::RefusedFlag(name.into(), reason));
            } else if name == "--headless" {
                request.wants_window = false;
            } else if name == "--user-data-dir" {
                request.keeps_profile = !value.starts_with("/tmp/");
            } else if HARMLESS.split(' ').any(is_harmless) && !flag.contains(char::is_control) {
                request.passed.push(flag.clone());
            } else if !FIXED.split(' ').any(|fixed| fixed == flag) {
                request.dropped.push(name.into());
            }
        }
        Ok(request)
    }

    /// All but those for the profile, the proxy and the window.
    pub(super) fn flags(&self) -> Vec<String> {
        let fixed = FIXED.split(' ').chain([NO_LOOKUPS]).map(String::from);
        let mut flags: Vec<_> = fixed.chain(self.passed.iter().cloned()).collect();
        // Otherwise it would open on a page of its own.
        if !flags.iter().any(|flag| flag == "about:blank" || flag == "--no-startup-window") {
            flags.push("about:blank".into());
        }
        flags
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_harmless_flags_are_passed_on() {
        let asked = [
            "--renderer-cmd-prefix=/bin/sh",
            "-gpu-launcher=/bin/sh",
            "--no-sandbox",
            "file:///etc/passwd",
            "about:blank=x",
            "--blink-settings=webSecurityEnabled=false",
            "--disable-blink-features=Other",
            "--remote-debugging-port=9222",
            "--window-size=800,600",
        ];
        let request = Request::parse(&asked.map(String::from)).unwrap();
        assert_eq!(request.passed, ["--window-size=800,600"]);
        assert_eq!(request.dropped.len(), asked.len() - 1);
    }
}
