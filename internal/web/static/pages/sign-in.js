import * as api from "../lib/api.js";
import { byId, fill, typedById } from "../lib/dom.js";
import { problemNotice } from "../lib/notice.js";

const token = typedById("token", HTMLInputElement);

/** Goes back to the page that asked for the sign-in, but never to another site. */
function proceed() {
  const next = URL.parse(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
  location.replace(next?.origin === location.origin ? next.href : "/");
}

byId("sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    await api.signIn(token.value.trim());
    proceed();
  } catch (error) {
    const problem = api.problemOf(error);
    const refused = { code: problem.code, detail: "this token is not accepted",
      remedy: "check that you copied all of it, and that it has not been revoked" };
    fill(byId("refusal"), problemNotice(problem.status === 401 ? refused : problem));
    token.select();
  }
});
typedById("submit", HTMLButtonElement).disabled = false; // until now, the browser would have sent the form itself

api.session().then(({ signedIn }) => signedIn && proceed(), (error) => fill(byId("refusal"), problemNotice(api.problemOf(error))));
