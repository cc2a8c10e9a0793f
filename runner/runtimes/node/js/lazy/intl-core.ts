// The parts of Intl that are about locales, numbers and lists.

import "@formatjs/intl-getcanonicallocales/polyfill-force.js";
import "@formatjs/intl-locale/polyfill-force.js";
import "@formatjs/intl-pluralrules/polyfill-force.js";
import "@formatjs/intl-numberformat/polyfill-force.js";
import "@formatjs/intl-listformat/polyfill-force.js";
import "@formatjs/intl-relativetimeformat/polyfill-force.js";
