//! The flags that move the runner's own folders.

use std::path::PathBuf;

use clap::Args;

use super::parsed_as::parsed_as;
use crate::config::{ArtifactDir, CacheDir, Folders};

#[derive(Args)]
struct FolderFlags {
    #[command(flatten)]
    cache: CacheDir,

    /// Where packages, their runtime and their own data are kept [default: the user's local data folder]
    #[arg(long, value_name = "DIR", help_heading = "Storage")]
    data_dir: Option<PathBuf>,

    /// Keep packages here instead, as in a folder that `runner bake` has filled
    #[arg(long, value_name = "DIR", help_heading = "Storage")]
    package_dir: Option<PathBuf>,
}

#[derive(Args)]
struct CacheFlag {
    /// Where compiled code and tool lists are kept [default: the user's cache folder]
    #[arg(long, value_name = "DIR", help_heading = "Storage")]
    cache_dir: Option<PathBuf>,
}

#[derive(Args)]
struct ArtifactFlag {
    /// Where large results are kept [default: the user's local data folder]
    #[arg(long, value_name = "DIR", global = true, help_heading = "Storage")]
    artifact_dir: Option<PathBuf>,
}

parsed_as!(Folders, FolderFlags);
parsed_as!(CacheDir, CacheFlag);
parsed_as!(ArtifactDir, ArtifactFlag);

impl From<FolderFlags> for Folders {
    fn from(FolderFlags { cache, data_dir, package_dir }: FolderFlags) -> Self {
        Self { cache, data_dir, package_dir }
    }
}

impl From<CacheFlag> for CacheDir {
    fn from(CacheFlag { cache_dir }: CacheFlag) -> Self {
        Self { cache_dir }
    }
}

impl From<ArtifactFlag> for ArtifactDir {
    fn from(ArtifactFlag { artifact_dir }: ArtifactFlag) -> Self {
        Self { artifact_dir }
    }
}
