// Gives the embedded engine of ClickHouse, which cannot listen, the part of the server's
// HTTP interface that sluice uses. Its arguments are a folder, a port and the password.
const { Session } = require("chdb");
const fs = require("fs");
const http = require("http");

const [folder, port, password] = process.argv.slice(2);
const session = new Session(`${folder}/data`);
const login = "Basic " + Buffer.from(`default:${password}`).toString("base64");
const notSettings = ["query", "query_id", "wait_end_of_query"];
const quoted = (text) => `'${text.replace(/[\\']/g, "\\$&")}'`;

function run(parameters, body) {
  let statement = parameters.get("query") ?? body.toString();
  if (parameters.has("query")) {
    fs.writeFileSync(`${folder}/body`, body);
    statement = statement.replace(/ FORMAT Native$/, ` FROM INFILE ${quoted(`${folder}/body`)}$&`);
  }
  const settings = [...parameters].filter(([name]) => !notSettings.includes(name));
  if (settings.length === 0) return session.query(statement, "TabSeparated");
  session.query("SET " + settings.map(([name, value]) => `${name} = ${quoted(value)}`).join(", "));
  try {
    return session.query(statement, "TabSeparated");
  } finally {
    session.query("SET " + settings.map(([name]) => `${name} = DEFAULT`).join(", "));
  }
}

http.createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    try {
      if (request.headers.authorization !== login) throw new Error("Code: 516. DB::Exception: Authentication failed");
      response.end(run(new URL(request.url, "http://front").searchParams, Buffer.concat(chunks)));
    } catch (error) {
      response.writeHead(500).end(error.message);
    }
  });
}).listen(port, "127.0.0.1");
