// Prints the URL of a loopback proxy that adds SCRIM_TOKEN to requests for
// SCRIM_URL. The suite cannot send a token. All else passes unchanged, Host included.
import http from "node:http";

const target = new URL(process.env.SCRIM_URL);

const proxy = http.createServer((request, response) => {
  const headers = [...request.rawHeaders, "Authorization", `Bearer ${process.env.SCRIM_TOKEN}`];
  const onward = http.request(target, { method: request.method, path: request.url, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.rawHeaders);
    answer.pipe(response);
  });
  onward.on("error", () => response.destroy());
  request.pipe(onward);
});

proxy.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${proxy.address().port}${target.pathname}`));
