//! The store of the tutorial's server, with a file for each key. Any error of a file ends it.

use std::{io, process, sync::Arc};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::{fs, runtime::Runtime, sync::Mutex};

async fn sync(path: &str) -> io::Result<()> {
    fs::File::open(path).await?.sync_all().await
}

async fn answer(words: Vec<&str>) -> io::Result<String> {
    let file = format!("key-{}", words[1]);
    if words[0] == "get" {
        return match fs::read_to_string(file).await {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok("none".into()),
            result => result,
        };
    }
    fs::write("new", words[2]).await?;
    sync("new").await?;
    fs::rename("new", file).await?;
    sync(".").await?;
    Ok("ok".into())
}

async fn serve(peer: TcpStream, files: Arc<Mutex<()>>) -> io::Result<()> {
    let mut peer = BufReader::new(peer);
    let mut line = String::new();
    peer.read_line(&mut line).await?;
    if !line.ends_with('\n') {
        return Ok(());
    }
    let _turn = files.lock().await;
    let reply = answer(line.split_whitespace().collect()).await;
    let reply = reply.unwrap_or_else(|_| process::exit(1)) + "\n";
    peer.write_all(reply.as_bytes()).await
}

fn main() -> io::Result<()> {
    Runtime::new()?.block_on(async {
        sync(".").await?;
        let files = Arc::new(Mutex::new(()));
        let listener = TcpListener::bind("0.0.0.0:7000").await?;
        loop {
            tokio::spawn(serve(listener.accept().await?.0, files.clone()));
        }
    })
}
