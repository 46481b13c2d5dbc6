import { send } from "./api.js";

async function logIn(token) {
  try {
    await send("POST", "login", { token });
    location.replace("./");
  } catch (error) {
    document.querySelector("#fault").textContent = error.message;
  }
}

// The link that the gateway prints has the token after its #, which browsers send to no server or log.
function followLink() {
  const token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  if (token) logIn(token);
}

document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  logIn(document.querySelector("#token").value);
});
addEventListener("hashchange", followLink);
followLink();
