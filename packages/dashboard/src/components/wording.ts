/** For the page's own words. A text of the hub's may begin with a name, and goes through `asSentence`. */
export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

const commonOpening = /^(a|an|but|for|held,|it|its|no|not|the|this|weight|with) /;

/** Starts a clause of the hub's with a capital, unless it may begin with a name, as "eu-1 would lose…" does. */
export function asSentence(clause: string): string {
  return commonOpening.test(clause) ? capitalized(clause) : clause;
}

/** A time as the hub writes it into a message. One that is part of a longer word or in quotes is someone's value. */
const timestamp = /(?<=^|[ (])\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z(?=$|[ ).,;:])/g;

/** In the reader's time zone, and with the date unless that is today's. */
export function localTime(time: Date, now = new Date()): string {
  return time.toDateString() === now.toDateString() ? time.toLocaleTimeString() : time.toLocaleString();
}

export function withLocalTimes(message: string): string {
  return message.replace(timestamp, (text) => (Number.isNaN(Date.parse(text)) ? text : localTime(new Date(text))));
}
